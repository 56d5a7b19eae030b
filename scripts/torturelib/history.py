"""What the clients were told, a few bytes for each task, and the promises found broken so far."""

import time
import zlib
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from .drafts import id_of, tenant_of
from .wire import UNANSWERED, UNSENT, Reply

TERMINAL = ("Succeeded", "Failed", "Cancelled")
REFUSALS = ("at_capacity", "queue_full", "overloaded", "store_unavailable", "stopping", "lacking")

STRAGGLE = 5  # how late a worker that was frozen may still do what it had begun

MAY_EXIST = 1  # some submit was not plainly refused
ACCEPTED = 2  # one got 200 or 202
SEEN_CANCELLED = 4  # on request. One that was skipped in a lost stretch may run after all
CANCEL_ASKED = 8
RETRY_ASKED = 16
RETRY_ACCEPTED = 32
STORED = ACCEPTED | RETRY_ACCEPTED  # what a rewind can undo


@dataclass
class Backup:
    """What clients had been told before a copy of the store was begun. All of that must be in the copy."""

    began_at: float
    flags: bytes
    endings: "array[int]"


@dataclass
class Rewind:
    """The lost stretch lies between these two times. At the second, no store was open."""

    began_at: float
    ended_at: float
    maybe_lost: set[str]  # the ids that the lost stretch may have made


class Heard(NamedTuple):
    """A callback that got 200."""

    sent_at: float
    answered_at: float


class Checkout(NamedTuple):
    charge: str
    order: str
    mail: str
    refund: str


def say(news: str) -> None:
    print(time.strftime("%T"), news, flush=True)


def fingerprint(state: str, result: str, error_code: str) -> int:
    """Of a terminal task. Never 0."""
    return zlib.crc32(f"{state} {result} {error_code}".encode()) | 1


def only(mask: int, flags: bytes | bytearray) -> bytes:
    """A loop over millions of tasks would hold up the clients and the proxy."""
    return bytes(flags.translate(bytes(value & mask for value in range(256))))


class History:
    def __init__(self) -> None:
        self.flags = bytearray()
        self.endings = array("I")  # the fingerprint that a client first saw, or 0
        self.backup: Backup | None = None  # that the store is about to go back to
        self.rewinds: list[Rewind] = []
        self.offered: set[str] = set()  # since the last rewind: the ids that a request may have made
        self.forced_until: dict[str, float] = {}  # how late a forced resend of that task may have been taken
        self.stored = 0  # how many were accepted, and not taken back by a rewind
        self.composed: dict[int, str] = {}  # the drafts that a number did not draw
        self.checkouts: list[Checkout] = []
        self.atomic: list[list[str]] = []  # the ids of each atomic batch
        self.lines: list[list[str]] = []  # ids of one sequence, in the order in which they must run
        self.schedules: dict[int, str] = {}  # the `overlap` of each
        self.failed_jobs: set[str] = set()
        self.verdicts: dict[str, Heard] = {}  # the last for each order id
        self.contradictions = 0
        self.replays: set[str] = set()
        self.faults: Counter[str] = Counter()
        self.reports: Counter[str] = Counter()
        self.answers: Counter[str] = Counter()
        self.decisions: Counter[str] = Counter()
        self.violations: dict[str, list[str]] = defaultdict(list)

    def violate(self, promise: str, case: str) -> None:
        if promise not in self.violations:
            say(f"VIOLATION {promise}: {case[:600]}")
        self.violations[promise].append(case)

    def count_violations(self) -> int:
        return sum(map(len, self.violations.values()))

    def count_kills(self) -> int:
        return self.faults["kill_worker"] + self.faults["kill_master"]

    def new_task(self, tenant: str = "") -> int:
        """For a given tenant it passes over the other's numbers, and the caller composes the draft."""
        while True:
            self.flags.append(0)
            self.endings.append(0)
            if tenant in ("", tenant_of(len(self.flags) - 1)):
                return len(self.flags) - 1

    def begin_backup(self) -> None:
        self.backup = Backup(time.time(), bytes(self.flags), self.endings[:])

    def is_lasting(self, number: int) -> bool:
        """Whether an accepted task will outlast the coming rewind, if one is coming."""
        return not self.backup or any(flags & ACCEPTED for flags in self.backup.flags[number : number + 1])

    def rewind(self) -> None:
        """Takes back what the store promised since the backup, but not what clients asked of it."""
        assert self.backup
        backup, self.backup = self.backup, None
        self.rewinds.append(Rewind(backup.began_at, time.time(), self.offered))
        self.offered = set()
        kept = int.from_bytes(only(STORED, backup.flags), "little")
        asked = int.from_bytes(only(~STORED, self.flags), "little")
        self.flags[:] = (kept | asked).to_bytes(len(self.flags), "little")
        self.stored = only(ACCEPTED, self.flags).count(ACCEPTED)
        self.endings = backup.endings + array("I", [0]) * (len(self.endings) - len(backup.endings))

    def submitted(self, number: int, status: int, code: str | None) -> bool:
        """Judges the answer to a submit of the task's true draft, and says whether it is now accepted."""
        flags = self.flags[number]
        name = {UNSENT: "unsent", UNANSWERED: "unanswered"}.get(status, str(status))
        self.answers[code if code else name] += 1
        if status == 202 and flags & ACCEPTED:
            self.violate("one id was accepted as new twice", id_of(number))
        if status == 200 and not flags & MAY_EXIST:
            self.violate("a refused task was stored", id_of(number))

        if status in (200, 202):
            self.flags[number] |= MAY_EXIST | ACCEPTED
            self.stored += not flags & ACCEPTED
        elif status == UNANSWERED or code == "commit_unknown":
            self.flags[number] |= MAY_EXIST
        elif status != UNSENT and code not in REFUSALS:
            self.violate("a good draft got a wrong answer", f"{id_of(number)} {status} {code}")
        return status in (200, 202)

    def saw(self, number: int, task: Any, ending_before: int) -> None:
        """`ending_before` is what had been seen when the request was sent."""
        if task["state"] in TERMINAL:
            ending = fingerprint(task["state"], task.get("result", ""), task.get("error", {}).get("code", ""))
            changed = self.endings[number] not in (0, ending)
            self.endings[number] = ending
            if task["state"] == "Cancelled" and self.flags[number] & CANCEL_ASKED:
                self.flags[number] |= SEEN_CANCELLED
        else:
            changed = ending_before != 0
        if changed:
            self.violate("a finished task changed", str(task))

    def expect(self, number: int, reply: Reply, *statuses: int) -> None:
        """Any request may go unanswered or find the daemon unable."""
        if reply.status not in (*statuses, 404, 503, UNSENT, UNANSWERED):
            self.violate("a request got a wrong answer", f"{id_of(number)} {reply}")
