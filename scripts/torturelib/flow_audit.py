"""The promises of `after`, `fill`, `sequence`, `deadline` and atomic batches."""

import hashlib
import itertools
import json
import math
from collections import defaultdict
from typing import NamedTuple

from .drafts import first_try, number_of, tenant_of
from .history import TERMINAL, Checkout
from .record import Record, Row

# A client's own task is judged by its draft, since the daemon may have got the columns wrong.
TIES = """
SELECT id, md5(coalesce(asked ->> 'sequence', sequence)),
       date_part('epoch', coalesce(created_at + (asked ->> 'deadline')::interval, deadline, 'infinity')),
       draft::json -> 'after',
       (SELECT max(date_part('epoch', (attempt->>'started_at')::timestamptz))
          FROM json_array_elements(progress::json->'log') attempt
         WHERE attempt->>'action' = 'send' AND attempt->>'status' IS NOT NULL)
  FROM taskwell.task, LATERAL (SELECT CASE WHEN id NOT LIKE '%~%' THEN draft::json END) own (asked)
 WHERE follows OR sequence IS NOT NULL OR deadline IS NOT NULL
    OR (id NOT LIKE '%~%' AND draft ~ '"(after|sequence|deadline)"')"""
CONTRADICTED = "SELECT id FROM taskwell.task WHERE contradicted AND state <> 'Succeeded'"

MEETS = {"succeeded": ("Succeeded",), "failed": ("Failed", "Cancelled"), "finished": TERMINAL}
CLOCK_ERROR = 0.25  # of a worker's idea of the store's time


class Ties(NamedTuple):
    sequence: str  # with its tenant
    deadline: float
    after: dict[str, str]
    last_answered_send: float


class FlowAudit:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.life = record.life
        self.violate = record.violate
        self.ties: dict[str, Ties] = {}
        self.members: dict[str, list[str]] = defaultdict(list)
        self.contradicted = {task_id for (task_id,) in record.postgres.rows(CONTRADICTED)}
        self.blocked: set[str] = set()
        for task_id, sequence, deadline, after, sent_at in record.postgres.rows(TIES):
            named = json.loads(after or "{}")
            conditions = named if isinstance(named, dict) else dict.fromkeys(named, "succeeded")
            sequence = sequence and f"{tenant_of(number_of(task_id))}/{sequence}"
            self.ties[task_id] = Ties(sequence, float(deadline), conditions, float(sent_at or 0))
            if sequence:
                self.members[sequence].append(task_id)

    def tries(self, task_id: str) -> list[str]:
        return [name for name in (task_id, f"{task_id}~retry") if name in self.record.lives]

    def story(self, *ids: str) -> str:
        return "; ".join(f"{name} {self.life(name)}" for task_id in ids for name in self.tries(task_id))

    def check_conditions(self, row: Row, ties: Ties) -> None:
        """An order that began in doubt may get a slot only to be asked about."""
        began, ended = self.life(row.id).taken_at, self.life(row.id).finished_at
        if row.is_order() and (row.was_held == "t" or row.id != first_try(row.id)):
            began = float(row.last_sent_at or math.inf) + CLOCK_ERROR
        is_doomed = False
        for parent, condition in ties.after.items():
            ends = [life for life in map(self.life, self.tries(parent)) if life.state in TERMINAL]
            is_doomed |= any(end.state not in MEETS[condition] for end in ends)
            if condition == "failed":  # a callback may contradict it, or a lost stretch have retried it
                is_doomed |= parent in self.contradicted
                rewinds = [rewind.ended_at for rewind in self.record.history.rewinds]
                is_doomed |= any(end.finished_at < rewind < ended for end in ends for rewind in rewinds)
            met = [end.finished_at for end in ends if end.state in MEETS[condition]]
            if began < min(met, default=math.inf):
                self.violate("a task began before its conditions held", self.story(row.id, parent))
        if row.error_code == "skipped" and not is_doomed:
            self.violate("a task was skipped for no reason", self.story(row.id, *ties.after))

    def check_deadline(self, row: Row, ties: Ties) -> None:
        life = self.life(row.id)
        ran_at = life.asked_at if row.state == "Succeeded" and not row.is_order() else ties.last_answered_send
        if ran_at > ties.deadline + CLOCK_ERROR:
            self.violate("a task began after its deadline", f"{row}, {ties}")
        if row.error_code == "expired" and life.finished_at < ties.deadline - CLOCK_ERROR:
            self.violate("a task expired early", f"{row}, {ties}")
        if row.state == "Queued" and ties.deadline < math.inf:
            self.violate("a task outlived its deadline", f"{row}, {ties}")

    def awaited(self, task_id: str) -> list[str]:
        ties = self.ties[task_id]
        ahead = [
            member
            for member in self.members.get(ties.sequence, [])
            if member not in self.blocked or self.life(member).created_at <= self.life(task_id).created_at
        ]
        parents = [name for parent in ties.after for name in self.tries(parent)]
        return [name for name in parents + ahead if self.life(name).state not in TERMINAL]

    def check_blocked(self, task_id: str) -> None:
        """In the end it must wait for one that is not blocked, and so needs a person."""
        reached, unvisited = {task_id}, [task_id]
        while unvisited and reached <= self.blocked:
            further = set(self.awaited(unvisited.pop())) - reached
            reached |= further
            unvisited += further
        if reached <= self.blocked:
            self.violate("a task stayed blocked", self.story(task_id, *self.ties[task_id].after))

    def check_overlaps(self, members: list[str]) -> None:
        begun = sorted((self.life(member).taken_at, member) for member in members)
        for (_, first), (began, second) in itertools.pairwise(begun):
            if began < self.life(first).finished_at:
                self.violate("two tasks of a sequence overlapped", self.story(first, second))

    def check_line(self, line: list[str]) -> None:
        """One that a rewind lost, and that was submitted again, has a later place."""
        for first, second in itertools.combinations(line, 2):
            if first in self.record.lives and not self.record.losses(first):
                if self.life(second).taken_at < self.life(first).finished_at:
                    self.violate("a sequence was reordered", self.story(first, second))

    def check_checkout(self, checkout: Checkout) -> None:
        """By the suppliers' ledgers alone."""
        ledgers = self.record.ledgers
        case = f"{checkout}: {self.story(*checkout)}"
        charged, ordered, mailed, refunded = (ledgers.first.get(task_id) for task_id in checkout)
        for cause, effect in (charged, ordered), (ordered, mailed), (charged, refunded):
            if effect and not (cause and cause.time <= effect.time):
                self.violate("a supplier got a step before the one that it follows", case)
        if not refunded:
            return
        self.record.figures["refunds"] += 1
        if ordered and not any(map(self.record.was_rewound, (checkout.order, f"{checkout.order}~retry"))):
            self.violate("an order that exists was refunded", case)
        payload = json.loads(self.record.history.composed[number_of(checkout.refund)])["payload"]
        bodies = (json.dumps(payload | {"payment": name}) for name in ledgers.orders.get(checkout.charge, []))
        if refunded.digest not in (hashlib.sha256(body.encode()).hexdigest() for body in bodies):
            self.violate("a refund was not filled with its charge", case)

    def run(self) -> None:
        history = self.record.history
        for row in self.record.rows():
            if ties := self.ties.get(row.id):
                self.check_conditions(row, ties)
                self.check_deadline(row, ties)
            elif row.error_code in ("skipped", "expired"):
                self.violate("a task has the wrong outcome", str(row))
            if row.error_code in ("skipped", "expired"):
                self.record.figures[row.error_code] += 1
            if row.is_blocked == "t":
                self.blocked.add(row.id)
        for task_id in self.blocked:
            self.check_blocked(task_id)
        for members in self.members.values():
            self.check_overlaps(members)
        for line in history.lines:
            self.check_line(line)
        for checkout in history.checkouts:
            self.check_checkout(checkout)
        for batch in history.atomic:
            if len({task_id in self.record.lives for task_id in batch}) > 1:
                self.violate("part of an atomic batch was stored", self.story(*batch))
        self.record.figures.update({"in flows": len(self.ties), "blocked": len(self.blocked)})
