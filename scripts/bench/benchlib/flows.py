"""Workloads of tasks that wait for others."""

import itertools
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import partial

from . import Failure
from .bench import Bench, Result, fresh, percentiles, warmed
from .burdens import BALLAST, beside, compared
from .figure import LATENCY, RATE, Figure, measure
from .interfaces import BATCH_LIMIT
from .site import Site
from .taskwell import Taskwell
from .wire import Client

STEPS = 2000
SEQUENCES = 10_000
GATE = {"text": "hello", "delay": "1d"}

Draft = dict[str, object]


def submit_all(bench: Bench[Taskwell], drafts: Iterable[Draft]) -> None:
    client, rest = Client(bench.server.address), iter(drafts)
    while batch := list(itertools.islice(rest, BATCH_LIMIT)):
        client.call("POST", "/batch?atomic=true", batch)


def behind_gate(bench: Bench[Taskwell], count: int, condition: str, chained: bool) -> str:
    """Submits tasks that wait for a gate, or each for the one before. Returns the path to cancel it."""
    bench.begin()
    gate = f"gate-{bench.prefix}"
    ids = [gate, *(f"{bench.prefix}-{n}" for n in range(count))]
    afters = ({ids[n]: "succeeded"} if chained and n else {gate: condition} for n in range(count))
    drafts: list[Draft] = [{"id": id, "text": "hello", "after": after} for id, after in zip(ids[1:], afters)]
    submit_all(bench, [{"id": gate, **GATE}, *drafts])
    return f"/tasks/{gate}/cancel"


def run_chain(bench: Bench[Taskwell]) -> Result:
    client, cancel = Client(bench.server.address), behind_gate(bench, STEPS, "failed", chained=True)
    meter, began = bench.meter(), time.monotonic()
    client.call("POST", cancel)
    last = client.call("GET", f"/tasks/{bench.prefix}-{STEPS - 1}", headers={"Prefer": "wait=60"})
    if last["state"] != "Succeeded":
        raise Failure(f"the chain's last task is {last['state']}")
    return {"step_ms": round((time.monotonic() - began) * 1000 / STEPS, 2), "cpu_pct": meter.percentages()}


def chain(site: Site) -> Iterator[Figure]:
    """tasks that each wait for the one before"""
    with warmed(site, Taskwell, "echo") as bench:
        trial = partial(run_chain, bench)
        yield measure(site, f"a chain of {STEPS:,}", "{step_ms} ms a step", trial, "step_ms")


def sequences(site: Site) -> Iterator[Figure]:
    """tasks spread over 10,000 sequences, beside tasks in none"""
    with warmed(site, Taskwell, "echo") as bench:
        batches = site.options.backlog // 2 // BATCH_LIMIT
        loads = {
            "echo": bench.load("echo"),
            "deliver": bench.load("deliver"),
            "batches": bench.load("batch", size=BATCH_LIMIT, connections=2, limit=batches),
        }
        for name, load in loads.items():
            yield (plain := measure(site, name, RATE, partial(bench.throughput, load)))
            ordered = measure(site, name, RATE, partial(bench.throughput, replace(load, sequences=SEQUENCES)))
            yield compared(f"{name} in {SEQUENCES:,} sequences", ordered.result, plain)


def end_all(bench: Bench[Taskwell], cancel: str) -> Result:
    """Cancels the gate, and runs one other task after another until nothing is blocked."""
    client = Client(bench.server.address)
    waits: list[float] = []
    meter, began = bench.meter(), time.monotonic()
    client.call("POST", cancel)
    with bench.server.database.session() as ask:
        while len(waits) % 50 or ask("SELECT EXISTS (SELECT FROM taskwell.review)") == "t" or not waits:
            draft, asked = {"id": f"other-{bench.prefix}-{len(waits)}", "text": "hello"}, time.monotonic()
            client.call("POST", "/tasks", draft, {"Prefer": "wait=10"})
            waits.append((time.monotonic() - asked) * 1000)
            time.sleep(0.005)
        if (left := ask("SELECT count(*) FROM taskwell.blocked")) != "0":
            raise Failure(f"{left} tasks are still blocked")
    result = {"seconds": round(time.monotonic() - began, 1), "worst_ms": round(max(waits))}
    return result | percentiles(waits) | {"cpu_pct": meter.percentages()}


def expire_all(bench: Bench[Taskwell], count: int) -> Result:
    """Gives the tasks one deadline, and times from it until the last has ended."""
    bench.begin()
    database = bench.server.database
    deadline = datetime.now(timezone.utc) + timedelta(seconds=2 + count / 10_000)
    ending = {**GATE, "deadline": deadline.isoformat()}
    submit_all(bench, ({"id": f"{bench.prefix}-{n}", **ending} for n in range(count)))
    if (early := (deadline - datetime.now(timezone.utc)).total_seconds()) < 0:
        raise Failure("the deadline passed before all were submitted")
    time.sleep(early)
    meter = bench.meter()
    with database.session() as ask:
        while ask("SELECT EXISTS (SELECT FROM taskwell.expiry)") == "t":
            time.sleep(0.02)
        seconds = (datetime.now(timezone.utc) - deadline).total_seconds()
    result = {"seconds": round(seconds, 1), "cpu_pct": meter.percentages()}
    if (expired := bench.server.count(bench.prefix, "Failed")) != count:
        raise Failure(f"only {expired} tasks expired")
    return result


def cascades(site: Site) -> Iterator[Figure]:
    """other work while a long chain is skipped or many dependents are let go, and a burst of expiries"""
    count, template = site.options.backlog, "{seconds} s; others " + LATENCY + ", worst {worst_ms} ms"
    with fresh(site, Taskwell) as bench:
        cancel = behind_gate(bench, count, "succeeded", chained=True)
        yield Figure(f"skipping a chain of {count:,}", template, end_all(bench, cancel))
        cancel = behind_gate(bench, count, "failed", chained=False)
        yield Figure(f"letting {count:,} dependents go", template, end_all(bench, cancel))
        bench.await_finished(count)
        yield Figure(f"expiring {count:,} at once", "{seconds} s", expire_all(bench, count))


def blocked(site: Site) -> Iterator[Figure]:
    """other work beside many blocked tasks: half wait for a parent, and half for their turn"""

    def drafts() -> Iterator[Draft]:
        for n in range(site.options.queued):
            tie: Draft = {"after": [f"{BALLAST}-{n - 1}"]} if n % 2 else {"sequence": f"s{n % SEQUENCES}"}
            yield {"id": f"{BALLAST}-{n}", **GATE, **tie}

    def fill() -> None:
        submit_all(bench, drafts())
        bench.server.database.bring_to_rest()

    with warmed(site, Taskwell, "deliver") as bench:
        yield from beside(bench, fill, site.options.queued, "Queued")
