"""What the clients were told, a few bytes for each task, and the promises found broken so far."""

import time
import zlib
from array import array
from collections import Counter, defaultdict
from typing import Any

from .drafts import id_of
from .wire import UNANSWERED, UNSENT, Reply

TERMINAL = ("Succeeded", "Failed", "Cancelled")
REFUSALS = ("at_capacity", "queue_full", "overloaded", "store_unavailable", "stopping")

MAY_EXIST = 1  # some submit was not plainly refused
ACCEPTED = 2  # one got 200 or 202
CANCEL_ASKED = 8
RETRY_ASKED = 16
RETRY_ACCEPTED = 32


def fingerprint(state: str, result: str, error_code: str) -> int:
    """Of a terminal task. Never 0."""
    return zlib.crc32(f"{state} {result} {error_code}".encode()) | 1


class History:
    def __init__(self) -> None:
        self.flags = bytearray()
        self.endings = array("I")  # the fingerprint that a client first saw, or 0
        self.answers: Counter[str] = Counter()
        self.violations: dict[str, list[str]] = defaultdict(list)

    def violate(self, promise: str, evidence: str) -> None:
        if promise not in self.violations:
            print(f"{time.strftime('%T')} VIOLATION {promise}: {evidence[:600]}", flush=True)
        self.violations[promise].append(evidence)

    def new_task(self) -> int:
        self.flags.append(0)
        self.endings.append(0)
        return len(self.flags) - 1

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
        else:
            changed = ending_before != 0
        if changed:
            self.violate("a finished task changed", str(task))

    def expect(self, number: int, reply: Reply, *statuses: int) -> None:
        """For a request about an accepted task. Any request may go unanswered or find the daemon unable."""
        if reply.status == 404:
            self.violate("an accepted task could not be found", id_of(number))
        elif reply.status not in (*statuses, 503, UNSENT, UNANSWERED):
            self.violate("a request got a wrong answer", f"{id_of(number)} {reply}")
