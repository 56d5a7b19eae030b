"""What the store has when the run is over, as all the audits see it."""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .drafts import tick_of
from .evidence import Evidence
from .history import STRAGGLE, Rewind
from .postgres import Postgres, columns_of

ROWS = """
SELECT id, concat_ws('/', t.kind, shown.target), shown.state, t.result, t.error_code, shown.reason, t.due_at,
       t.notify, date_part('epoch', t.created_at), date_part('epoch', coalesce(t.finished_at, 'infinity')),
       t.rewinds IS NOT NULL,
       (SELECT max(date_part('epoch', (attempt->>'started_at')::timestamptz))
          FROM json_array_elements(t.progress::json->'log') attempt WHERE attempt->>'action' = 'send'),
       EXISTS (SELECT FROM taskwell.blocked b WHERE b.id = t.id AND b.tenant = t.tenant)
  FROM taskwell.task t JOIN taskwell.tasks shown USING (id, tenant)
 WHERE id LIKE 'task-%'"""

# A daemon claims a job only to put it aside for a person.
FIRST_TAKEN = """
SELECT id, date_part('epoch', min(noted_at)), date_part('epoch', min(asked_at))
  FROM (SELECT unnest(ids) AS id, lease, noted_at, asked_at FROM witness.taken) taken
  JOIN taskwell.task USING (id)
 WHERE kind <> 'job' OR lease IS NULL GROUP BY id"""


class Row(NamedTuple):
    id: str
    lane: str
    state: str
    result: str
    error_code: str
    reason: str
    due_at: str
    notify: str
    created_at: str
    finished_at: str
    was_held: str
    last_sent_at: str
    is_blocked: str

    def is_order(self) -> bool:
        return self.lane.startswith("deliver/") and self.lane != "deliver/hook"

    def is_unrepeatable(self) -> bool:
        return self.is_order() or self.lane in ("command/once", "job/once")


class Life(NamedTuple):
    """A rewind's store had the task if it was made before the rewind ended, and likewise its outcome."""

    state: str
    created_at: float
    finished_at: float
    was_held: bool = False
    taken_at: float = math.inf  # when it first got a slot or a job's worker
    asked_at: float = math.inf  # when that transaction began, which may then have been frozen


NO_LIFE = Life("", math.inf, math.inf)


class Record:
    def __init__(self, evidence: Evidence, postgres: Postgres, row_file: Path) -> None:
        self.evidence, self.history, self.ledgers = evidence, evidence.history, evidence.ledgers
        self.postgres = postgres
        self.violate = self.history.violate
        self.figures: Counter[str] = Counter()
        self.row_file = row_file  # read many times, and too large to keep in memory
        with open(self.row_file, "w") as file:
            file.writelines(postgres.lines(ROWS))
        taken = {task_id: tuple(map(float, times)) for task_id, *times in postgres.rows(FIRST_TAKEN)}
        self.lives = {
            row.id: Life(
                sys.intern(row.state),
                float(row.created_at),
                float(row.finished_at),
                row.was_held == "t",
                *taken.pop(row.id, ()),
            )
            for row in self.rows()
        }
        self.offer_losses: dict[str, list[Rewind]] = {}
        for rewind in self.history.rewinds:
            for task_id in rewind.maybe_lost:
                if self.life(task_id).created_at > rewind.ended_at:
                    self.offer_losses.setdefault(task_id, []).append(rewind)

    def rows(self) -> Iterator[Row]:
        with open(self.row_file) as file:
            yield from (Row._make(columns_of(line)) for line in file)

    def life(self, task_id: str) -> Life:
        return self.lives.get(task_id, NO_LIFE)

    def losses(self, task_id: str) -> list[Rewind]:
        """The rewinds that may have lost the task. It may have had an effect before each of them."""
        if not (tick := tick_of(task_id)):
            return self.offer_losses.get(task_id, [])
        return [
            rewind
            for rewind in self.history.rewinds
            if rewind.began_at - STRAGGLE < tick < rewind.ended_at < self.life(task_id).created_at
        ]

    def was_rewound(self, task_id: str) -> bool:
        """Whether a lost stretch may have had another story for it."""
        life = self.life(task_id)
        return bool(self.losses(task_id)) or any(
            life.created_at < rewind.ended_at < life.finished_at for rewind in self.history.rewinds
        )
