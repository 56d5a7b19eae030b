"""What the store has when the run is over, as all the audits see it."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .cluster import Cluster
from .drafts import tick_of
from .history import STRAGGLE, History, Rewind

ROWS = """
SELECT id, concat_ws('/', t.kind, shown.target), shown.state, t.result, t.error_code, shown.reason, t.due_at,
       t.notify, date_part('epoch', t.created_at), date_part('epoch', coalesce(t.finished_at, 'infinity')),
       t.rewinds IS NOT NULL,
       (SELECT max(date_part('epoch', (attempt->>'started_at')::timestamptz))
          FROM json_array_elements(t.progress::json->'log') attempt WHERE attempt->>'action' = 'send'),
       EXISTS (SELECT FROM taskwell.blocked b WHERE b.id = t.id AND b.tenant = t.tenant)
  FROM taskwell.task t JOIN taskwell.tasks shown USING (id, tenant)
 WHERE id NOT LIKE 'probe-%'"""

# A daemon claims a job only to put it aside for a person.
FIRST_TAKEN = """
SELECT id, date_part('epoch', min(noted_at))
  FROM (SELECT unnest(ids) AS id, lease, noted_at FROM witness.taken) taken JOIN taskwell.task USING (id)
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


NO_LIFE = Life("", math.inf, math.inf)


class Record:
    def __init__(self, cluster: Cluster, history: History) -> None:
        self.cluster = cluster
        self.history = history
        self.violate = history.violate
        self.figures: Counter[str] = Counter()
        self.ledgers = cluster.ledgers
        self.ledgers.catch_up()
        taken = {task_id: float(moment) for task_id, moment in cluster.postgres.rows(FIRST_TAKEN)}
        self.lives = {
            row.id: Life(
                row.state,
                float(row.created_at),
                float(row.finished_at),
                row.was_held == "t",
                taken.get(row.id, math.inf),
            )
            for row in self.rows()
        }

    def rows(self) -> Iterator[Row]:
        return map(Row._make, self.cluster.postgres.rows(ROWS))

    def life(self, task_id: str) -> Life:
        return self.lives.get(task_id, NO_LIFE)

    def may_have_made(self, rewind: Rewind, task_id: str) -> bool:
        if tick := tick_of(task_id):
            return rewind.began_at - STRAGGLE < tick < rewind.ended_at
        return task_id in rewind.maybe_lost

    def losses(self, task_id: str) -> list[Rewind]:
        """The rewinds that may have lost the task. It may have had an effect before each of them."""
        return [
            rewind
            for rewind in self.history.rewinds
            if self.may_have_made(rewind, task_id) and self.life(task_id).created_at > rewind.ended_at
        ]

    def was_rewound(self, task_id: str) -> bool:
        """Whether a lost stretch may have had another story for it."""
        life = self.life(task_id)
        return bool(self.losses(task_id)) or any(
            life.created_at < rewind.ended_at < life.finished_at for rewind in self.history.rewinds
        )
