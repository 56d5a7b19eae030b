"""The long workloads: how much of its rate other work keeps under a burden on the store."""

import time
from collections.abc import Callable, Iterator

from . import Failure
from .bench import Bench, Result, delivery, fresh, warmed
from .figure import LATENCY, RATE, Figure, measure
from .listing import median_request
from .site import Site
from .taskwell import Taskwell
from .wire import Client

BALLAST = "ballast"
INTERVALS = 10
LOWEST, HIGHEST = -100, 100
DELAY_MS = 50
LANE_FILTERS = [
    "limit=1", "state=Queued", "state=Running", "state=Failed", "state=Succeeded", "kind=deliver",
    "kind=echo", "to=s7", "state=Queued&to=s7", "state=Queued&reason=none", "order_id=o7", "label=no:such",
]


def compared(name: str, result: Result, before: Figure) -> Figure:
    kept = round(100 * result["per_s"] / before.result["per_s"])
    return Figure(name, RATE + ", {kept_pct}% of the rate before", result | {"kept_pct": kept})


def beside(bench: Bench[Taskwell], fill: Callable[[], object], count: int, state: str) -> Iterator[Figure]:
    """`fill` has to store that many tasks of ballast."""
    site = bench.server.site
    trials: dict[str, Callable[[], Result]] = {
        "echo": bench.echo,
        "deliver": bench.deliver,
        "drain": bench.drain,
    }
    before = {}
    for name, trial in trials.items():
        before[name] = measure(site, f"{name} before", RATE, trial)
        yield before[name]

    began = time.monotonic()
    fill()
    filling = {"tasks": count, "seconds": round(time.monotonic() - began)}
    yield Figure("filling the store", "{tasks:,} tasks in {seconds} s", filling)

    for name, trial in trials.items():
        after = measure(site, name, RATE, trial)
        yield compared(f"{name} beside {count:,} {state}", after.result, before[name])
    if (left := bench.server.count(BALLAST, state)) != count:
        raise Failure(f"of {count} tasks, only {left} are still {state}")


def beside_script(bench: Bench[Taskwell], script: str, count: int, state: str) -> Iterator[Figure]:
    return beside(bench, lambda: bench.server.database.fill(script, BALLAST, count), count, state)


def paused(site: Site) -> Iterator[Figure]:
    """other work beside a long queue for a paused supplier"""
    with warmed(site, Taskwell, "deliver", paused=1) as bench:
        yield from beside_script(bench, "fill_queued.sql", site.options.queued, "Queued")


def history(site: Site) -> Iterator[Figure]:
    """other work beside many finished tasks"""
    with warmed(site, Taskwell, "deliver") as bench:
        yield from beside_script(bench, "fill_finished.sql", site.options.finished, "Succeeded")


def lateness(bench: Bench[Taskwell]) -> Result:
    """From when a delayed delivery is due until it arrives."""
    client, delay = Client(bench.server.address), {"delay": f"{DELAY_MS}ms"}
    result = bench.latency_of(lambda key: client.call("POST", "/tasks", delivery(key) | delay))
    return result | {key: round(result[key] - DELAY_MS, 2) for key in ("p50_ms", "p99_ms")}


def lanes(site: Site) -> Iterator[Figure]:
    """other work, due tasks and listings beside many lanes that each hold a task for tomorrow"""
    with warmed(site, Taskwell, "deliver") as bench:
        yield from beside_script(bench, "fill_lanes.sql", site.options.lanes, "Queued")

    # On a new store, so that the latest tasks are those of the lanes.
    with fresh(site, Taskwell) as bench:
        bench.server.database.fill("fill_lanes.sql", BALLAST, site.options.lanes)
        client = Client(bench.server.address)
        for query in LANE_FILTERS:
            yield median_request(client, f"/tasks?{query}")
        yield measure(site, "due to arrival", LATENCY, lambda: lateness(bench), "p50_ms")
        yield measure(site, "SQL submit to arrival", LATENCY, bench.outbox, "p50_ms")


def priorities(site: Site) -> Iterator[Figure]:
    """other work below 200 priorities that hold only tasks for tomorrow"""
    drafts: list[object] = []
    for priority in range(LOWEST + 1, HIGHEST + 1):
        drafts.append(delivery(f"{BALLAST}-d{priority}") | {"priority": priority, "delay": "1d"})
        drafts.append({"id": f"{BALLAST}-e{priority}", "text": "hello", "priority": priority, "delay": "1d"})
    with warmed(site, Taskwell, "deliver") as bench:
        client, bench.priority = Client(bench.server.address), LOWEST
        yield from beside(bench, lambda: client.call("POST", "/batch", drafts), len(drafts), "Queued")


def snapshot(site: Site) -> Iterator[Figure]:
    """steady load while an old snapshot keeps PostgreSQL from clearing dead rows"""
    with warmed(site, Taskwell, "deliver") as bench:
        steady = bench.load("echo", seconds=max(site.options.hold // INTERVALS, 1))
        yield (direct := Figure("echo before", RATE, bench.throughput(steady)))
        yield (queue := Figure("drain before", RATE, bench.drain()))

        with bench.server.database.session() as ask:
            ask("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            for interval in range(1, INTERVALS + 1):
                age = f"{interval * steady.seconds} s of snapshot"
                yield compared(f"echo, up to {age}", bench.throughput(steady), direct)
                if interval % (INTERVALS // 2) == 0:
                    yield compared(f"drain, after {age}", bench.drain(), queue)
            if ask(f"SELECT count(*) FROM taskwell.tasks WHERE id LIKE '{bench.prefix}-%'") != "0":
                raise Failure("the snapshot was not held")

        yield compared("drain as the snapshot ends", bench.drain(), queue)
        yield compared("echo afterwards", bench.throughput(steady), direct)
        yield compared("drain afterwards", bench.drain(), queue)
