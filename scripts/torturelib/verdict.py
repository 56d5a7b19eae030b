"""Runs every audit on the evidence of a run, and says what they found."""

import contextlib
import gc
from collections import Counter
from pathlib import Path

from .audit import Audit
from .callbacks import audit_callbacks
from .endpoint_audit import audit_endpoints
from .evidence import Evidence
from .flow_audit import FlowAudit
from .history import History, say
from .postgres import Postgres
from .record import Record
from .ticks import audit_ticks

MUST_BE_FOUND = "orders,most active,in flows,refunds,ticks,jobs,webhooks,callbacks".split(",")


def audit(record: Record) -> None:
    Audit(record).run()
    FlowAudit(record).run()
    audit_ticks(record)
    audit_endpoints(record)
    audit_callbacks(record)
    needed = MUST_BE_FOUND + (["held"] if record.history.rewinds else [])
    if not all(record.figures[name] for name in needed):
        record.violate("the run did too little to prove anything", str(record.figures))


def show(title: str, counts: Counter[str]) -> None:
    print(f"{title}: " + ", ".join(f"{name} {count:,}" for name, count in counts.most_common()))


def show_violations(history: History, folder: Path) -> None:
    """The first few of each. The file has them all, after the lost stretches that a reader needs."""
    with open(folder / "violations", "w") as file:
        for rewind in history.rewinds:
            print(f"a rewind lost the stretch from {rewind.began_at} to {rewind.ended_at}", file=file)
        for promise, cases in history.violations.items():
            title = f"VIOLATED {len(cases):,} times: {promise}"
            print(title, *(case[:600] for case in cases[:5]), sep="\n    ")
            print(title, *cases, sep="\n    ", file=file)


async def give_verdict(folder: Path) -> bool:
    """For a run whose servers have all ended."""
    say("the audit begins")
    gc.disable()  # it would go through millions of objects again and again
    evidence = Evidence.load(folder)
    history = evidence.history
    with contextlib.closing(Postgres(evidence.postgres_home)) as postgres:
        await postgres.start()
        await postgres.sql("ANALYZE")
        record = Record(evidence, postgres, folder / "rows")
        audit(record)

    show("faults", history.faults)
    show("answers to submits", history.answers)
    show("answers to operators", history.decisions)
    show("answers to jobs' workers", history.reports)
    show("found", record.figures)
    show_violations(history, folder)
    total = history.count_violations()
    say(f"{len(record.lives):,} tasks, {history.count_kills():,} kills, {total:,} violations")
    return total == 0
