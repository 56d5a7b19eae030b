"""The verdict: the clients' history, the database, the ledgers and the logs must tell one story."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from .drafts import id_of, number_of
from .history import (
    ACCEPTED,
    CANCEL_ASKED,
    MAY_EXIST,
    RETRY_ACCEPTED,
    RETRY_ASKED,
    TERMINAL,
    History,
    fingerprint,
)
from .servers import MAX_ACTIVE, Cluster

# Triggers that note what the final rows can no longer show.
WITNESSES = """
CREATE SCHEMA witness;
CREATE TABLE witness.change (id text, change text);
CREATE TABLE witness.lease (id bigint, home text);

CREATE FUNCTION witness.note_change() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO witness.change VALUES (OLD.id, OLD || ' became ' || NEW); RETURN NULL; END $$;
CREATE TRIGGER witness AFTER UPDATE ON taskwell.task FOR EACH ROW
    WHEN (OLD.finished_at IS NOT NULL AND OLD IS DISTINCT FROM NEW) EXECUTE FUNCTION witness.note_change();

CREATE FUNCTION witness.note_lease() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO witness.lease VALUES (NEW.id, NEW.home); RETURN NULL; END $$;
CREATE TRIGGER witness AFTER INSERT ON taskwell.lease FOR EACH ROW EXECUTE FUNCTION witness.note_lease();
"""

# A task that succeeded on its first start held a slot of its owner's daemon from then until it finished.
# An owner's last second is left out: those commits may have landed after its death had freed the slots.
MOST_ACTIVE = """
WITH held AS (
    SELECT home, started_at, finished_at, max(finished_at) OVER (PARTITION BY owner) AS owners_last
      FROM taskwell.task JOIN (SELECT DISTINCT * FROM witness.lease) AS lease ON lease.id = owner
     WHERE starts = 1 AND finished_at IS NOT NULL AND detour IS NULL)
SELECT home, sum(change) OVER (PARTITION BY home ORDER BY moment, change) AS active, moment
  FROM held, LATERAL (VALUES (started_at, 1), (finished_at, -1)) AS event (moment, change)
 WHERE finished_at < owners_last - interval '1 s'
 ORDER BY active DESC LIMIT 1"""

ROWS = """
SELECT id, lane, shown.state, task.result, task.error_code, task.due_at, task.notify
  FROM taskwell.task JOIN taskwell.tasks AS shown USING (id, tenant)
 WHERE id NOT LIKE 'probe-%' ORDER BY id DESC"""

FINAL_LINE = re.compile(r"TASK_FINAL.* id=(task-\S+) state=(\w+)")
TROUBLE = re.compile(r"Sanitizer|runtime error|WORKER_HUNG|WORKER_DIED(?!.*KILL)")


class Row(NamedTuple):
    id: str
    lane: str
    state: str
    result: str
    error_code: str
    due_at: str
    notify: str


class Audit:
    def __init__(self, cluster: Cluster, history: History) -> None:
        self.cluster = cluster
        self.history = history
        self.violate = history.violate
        self.states: dict[str, str] = {}
        self.figures: Counter[str] = Counter()
        self.runs = Counter(cluster.runs.read_text().split())
        self.orders: dict[str, list[str]] = defaultdict(list)  # the references for each order id
        for stub in cluster.stubs:
            for order_id, reference in stub.orders():
                self.orders[order_id].append(reference)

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
        if row.state == "Cancelled" and (derived or not flags & CANCEL_ASKED):
            self.violate("a task was cancelled unasked", str(row))

    def check_outcome(self, row: Row) -> None:
        needs_person = (
            row.state == "Unknown" and not row.due_at and "/" in row.lane and row.lane != "deliver/hook"
        )
        if row.state not in TERMINAL and not needs_person:
            self.violate("a task was left open", str(row))
        elif (
            row.lane in ("echo", "wait") and row.state != "Cancelled" and row.result != f"completed:{row.id}"
        ):
            self.violate("a task has the wrong outcome", str(row))
        elif row.lane == "fail" and row.state != "Cancelled" and row.error_code != "failed":
            self.violate("a task has the wrong outcome", str(row))
        if row.notify and (row.state in TERMINAL) != (f"{row.id}~notify" in self.states):
            self.violate("a notification does not match its task", str(row))

    def check_order(self, row: Row) -> None:
        references = self.orders.get(row.id.partition("~")[0], [])
        retry_may_have_it = self.states.get(f"{row.id}~retry") in ("Succeeded", "Unknown")
        if row.state == "Succeeded" and row.result not in references:
            self.violate("a delivery was confirmed without its order", f"{row}, ledger {references}")
        if row.state in ("Failed", "Cancelled") and references and not retry_may_have_it:
            self.violate(
                "a delivery was closed as without effect but has an order", f"{row}, ledger {references}"
            )

    def check_runs(self, row: Row) -> None:
        if row.lane == "command/once" and self.runs[row.id] > 1:
            self.violate("a command ran twice", str(row))
        if row.state == "Failed" or (row.state == "Succeeded" and not self.runs[row.id]):
            self.violate("a task has the wrong outcome", str(row))

    def check_rows(self) -> None:
        """In descending order, a task comes after those derived from it."""
        for row in map(Row._make, self.cluster.postgres.rows(ROWS)):
            self.states[row.id] = row.state
            self.figures[row.state] += 1
            self.check_against_clients(row)
            self.check_outcome(row)
            if row.lane.startswith("command/"):
                self.check_runs(row)
            elif row.lane.startswith("deliver/") and row.lane != "deliver/hook":
                self.check_order(row)

    def check_nothing_lost(self) -> None:
        for number, flags in enumerate(self.history.flags):
            for flag, task_id in (ACCEPTED, id_of(number)), (RETRY_ACCEPTED, f"{id_of(number)}~retry"):
                if flags & flag and task_id not in self.states:
                    self.violate("an accepted task was lost", task_id)

    def check_ledgers(self) -> None:
        for order_id, references in self.orders.items():
            if len(references) > 1:
                self.violate("an order was made twice", f"{order_id}, ledger {references}")
        for task_id in (*self.orders, *self.runs):
            if task_id not in self.states:
                self.violate("there is an effect without a task", task_id)

    def check_witnesses(self) -> None:
        for task_id, change in self.cluster.postgres.rows("SELECT id, to_json(change) FROM witness.change"):
            self.violate("a finished task changed", f"{task_id} {change}")
        for home, active, moment in self.cluster.postgres.rows(MOST_ACTIVE):
            self.figures["most active"] = int(active)
            if int(active) > MAX_ACTIVE:
                self.violate("too many tasks were active", f"{active} on {home} at {moment}")

    def check_logs(self) -> None:
        for daemon in self.cluster.daemons:
            for path in daemon.log, daemon.output:
                with open(path, errors="replace") as log:
                    for line in log:
                        if final := FINAL_LINE.search(line):
                            if line.endswith("\n") and self.states.get(final[1]) != final[2]:
                                self.violate("the log and the row disagree", line.strip())
                        elif TROUBLE.search(line):
                            self.violate("a process crashed or hung", line.strip())

    def run(self) -> None:
        self.check_rows()
        self.check_nothing_lost()
        self.check_ledgers()
        self.check_witnesses()
        self.check_logs()
        self.figures.update(
            {"tasks": len(self.states), "orders": len(self.orders), "runs": self.runs.total()}
        )
        if not self.orders or not self.figures["most active"]:
            self.violate("the run did too little to prove anything", str(self.figures))
