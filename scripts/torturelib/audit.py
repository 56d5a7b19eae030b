"""For every task, the clients' history, the database, the ledgers and the logs must tell one story."""

import re
from datetime import datetime

from .drafts import first_try, id_of, number_of, tick_of
from .history import (
    ACCEPTED,
    CANCEL_ASKED,
    MAY_EXIST,
    RETRY_ACCEPTED,
    RETRY_ASKED,
    SEEN_CANCELLED,
    STRAGGLE,
    TERMINAL,
    fingerprint,
)
from .record import Life, Record, Row
from .settings import MAX_ACTIVE
from .witnesses import MOST_ACTIVE

STILL_QUEUED = """
SELECT id FROM (SELECT id, tenant FROM taskwell.ready UNION ALL SELECT id, tenant FROM taskwell.later) queue
  LEFT JOIN taskwell.task USING (id, tenant) WHERE due_at IS NULL"""

FINAL_LINE = re.compile(r"time=(\S+) .*TASK_FINAL.* id=(task-\S+) state=(\w+)")
STAMP_LAG = 0.001  # the lines of one millisecond share a time
TROUBLE = re.compile(r"Sanitizer|runtime error|WORKER_HUNG|WORKER_DIED(?!.*KILL)")


class Audit:
    def __init__(self, record: Record) -> None:
        self.postgres, self.history, self.violate = record.postgres, record.history, record.violate
        self.rows, self.lives, self.life, self.losses = record.rows, record.lives, record.life, record.losses
        self.figures, self.log_lines = record.figures, record.evidence.log_lines
        self.runs, self.orders = record.ledgers.runs, record.ledgers.orders

    def most_runs(self, task_id: str) -> int:
        """A retry that a rewind lost comes back held, but only if that store had its parent's end."""
        parent = self.life(task_id.removesuffix("~retry"))
        exists = task_id in self.lives
        unheld = [rewind for rewind in self.losses(task_id) if parent.finished_at > rewind.ended_at]
        return max(exists + len(unheld), bool(self.losses(task_id)))

    def check_against_clients(self, row: Row) -> None:
        number = number_of(row.id)
        flags = self.history.flags[number]
        derived = "~" in row.id
        if not flags & (RETRY_ASKED if "~retry" in row.id else MAY_EXIST):
            self.violate("a refused task was stored", str(row))
        if not derived and self.history.endings[number] not in (
            0,
            fingerprint(row.state, row.result, row.error_code),
        ):
            self.violate("a finished task changed", str(row))
        was_asked = flags & CANCEL_ASKED and not derived
        may_be_skipped = '"after"' in self.history.composed.get(number, "") and (
            row.error_code == "skipped" or row.was_held == "t" or derived
        )
        if row.state == "Cancelled" and not was_asked and not may_be_skipped:
            self.violate("a task was cancelled unasked", str(row))

    def may_lapse_for_good(self, row: Row) -> bool:
        """An idempotent job needs a person if its deadline comes between a lapse and its next run."""
        return row.lane == "job/again" and '"deadline"' in self.history.composed.get(number_of(row.id), "")

    def has_right_outcome(self, row: Row) -> bool:
        kind = row.lane.partition("/")[0]
        if kind in ("echo", "wait"):
            return row.result == f"completed:{row.id}"
        if kind in ("command", "job") and row.state == "Succeeded":
            return self.runs[row.id] > 0
        if kind == "job" and row.error_code == "abandoned":
            return self.may_lapse_for_good(row)
        if kind == "job":
            return row.lane == "job/once" and row.id in self.history.failed_jobs
        return row.error_code == "failed" if kind == "fail" else kind != "command"

    def check_outcome(self, row: Row) -> None:
        needs_person = (
            row.state == "Unknown"
            and not row.due_at
            and row.reason != "restored"
            and (row.is_unrepeatable() or row.lane == "command/again" or self.may_lapse_for_good(row))
        )
        if row.is_blocked == "t" or row.error_code in ("skipped", "expired"):
            pass  # for the audit of flows
        elif row.error_code in ("withdrawn", "invalid_task"):
            if not tick_of(row.id):
                self.violate("a task failed for a daemon's lack of settings", str(row))
        elif row.state not in TERMINAL and not needs_person:
            self.violate("a task was left open", str(row))
        elif row.state in ("Succeeded", "Failed") and not self.has_right_outcome(row):
            self.violate("a task has the wrong outcome", str(row))
        if row.notify and (row.state in TERMINAL) != (f"{row.id}~notify" in self.lives):
            self.violate("a notification does not match its task", str(row))

    def check_order(self, row: Row) -> None:
        order_id = first_try(row.id)
        references = self.orders.get(order_id, [])
        retry = f"{order_id}~retry"
        retry_may_have_it = row.id != retry and (
            self.life(retry).state in ("Succeeded", "Unknown") or self.losses(retry)
        )
        if row.state == "Succeeded" and row.result not in references:
            self.violate("a delivery was confirmed without its order", f"{row}, ledger {references}")
        if len(references) <= len(self.losses(order_id)) or retry_may_have_it:
            return
        if row.state in ("Failed", "Cancelled"):
            self.violate(
                "a delivery was closed as without effect but has an order", f"{row}, ledger {references}"
            )
        elif row.id != retry and self.history.flags[number_of(row.id)] & SEEN_CANCELLED:
            if not self.losses(order_id):
                self.violate("a cancelled order was sent", f"{row}, ledger {references}")

    def check_runs(self, row: Row) -> None:
        """For a command or a job that is not idempotent."""
        if self.runs[row.id] > self.most_runs(row.id):
            self.violate(f"a {row.lane.partition('/')[0]} ran twice", str(row))
        has_run = self.runs[row.id] > len(self.losses(row.id))
        if row.lane == "job/once" and row.state == "Cancelled" and has_run:
            self.violate("a job that ran was closed as cancelled", str(row))

    def check_held(self, row: Row) -> None:
        """For a task that must not be repeated blindly. A send that began before a rewind may land after it,
        so only the attempts can say which store it came from."""
        life = self.life(row.id)
        for rewind in self.history.rewinds:
            if not life.created_at < rewind.ended_at < life.finished_at:
                continue
            if row.was_held != "t":
                self.violate("a restored task was not held", str(row))
            if float(row.last_sent_at or 0) > rewind.ended_at > self.history.forced_until.get(row.id, 0):
                self.violate("a restored order was sent without a person", str(row))

    def check_rows(self) -> None:
        for row in self.rows():
            self.figures[row.state] += 1
            self.figures["held"] += row.was_held == "t"
            self.check_against_clients(row)
            self.check_outcome(row)
            self.figures["jobs"] += row.lane.startswith("job/")
            if row.is_unrepeatable():
                (self.check_order if row.is_order() else self.check_runs)(row)
                self.check_held(row)
            elif row.was_held == "t":
                self.violate("a task that is safe to repeat was held", str(row))
        for (task_id,) in self.postgres.rows(STILL_QUEUED):
            self.violate("the queue has a task that does not wait", task_id)

    def check_nothing_lost(self) -> None:
        for number, flags in enumerate(self.history.flags):
            for flag, task_id in (ACCEPTED, id_of(number)), (RETRY_ACCEPTED, f"{id_of(number)}~retry"):
                if flags & flag and task_id not in self.lives:
                    self.violate("an accepted task was lost", task_id)

    def check_ledgers(self) -> None:
        for order_id, references in self.orders.items():
            if len(references) > max(1, (order_id in self.lives) + len(self.losses(order_id))):
                self.violate("an order was made twice", f"{order_id}, ledger {references}")
        for task_id in (*self.orders, *self.runs):
            if task_id not in self.lives and not self.losses(task_id):
                self.violate("there is an effect without a task", task_id)

    def check_witnesses(self) -> None:
        for task_id, change in self.postgres.rows("SELECT id, to_json(change) FROM witness.change"):
            self.violate("a finished task changed", f"{task_id} {change}")
        for instance, active, moment in self.postgres.rows(MOST_ACTIVE):
            self.figures["most active"] = int(active)
            if int(active) > MAX_ACTIVE:
                self.violate("too many tasks were active", f"{active} on {instance} at {moment}")

    def is_from_lost_stretch(self, life: Life, logged_at: float) -> bool:
        return any(
            rewind.began_at < logged_at < rewind.ended_at + STRAGGLE and life.finished_at > rewind.ended_at
            for rewind in self.history.rewinds
        )

    def check_logs(self) -> None:
        unlogged = {task_id for task_id, life in self.lives.items() if life.state in TERMINAL}
        for line in self.log_lines():
            if final := FINAL_LINE.match(line):
                logged_at, life = datetime.fromisoformat(final[1]).timestamp(), self.life(final[2])
                if life.state == final[3] and logged_at >= life.finished_at - STAMP_LAG:
                    unlogged.discard(final[2])
                elif line.endswith("\n") and not self.is_from_lost_stretch(life, logged_at):
                    self.violate("the log and the row disagree", line.strip())
            elif TROUBLE.search(line):
                self.violate("a process crashed or hung", line.strip())
        for task_id in unlogged:
            self.violate("a finished task has no TASK_FINAL line", f"{task_id} {self.lives[task_id]}")

    def run(self) -> None:
        self.check_rows()
        self.check_nothing_lost()
        self.check_ledgers()
        self.check_witnesses()
        self.check_logs()
        self.figures.update(
            {"tasks": len(self.lives), "orders": len(self.orders), "runs": self.runs.total()}
        )
