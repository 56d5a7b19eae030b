"""The long workloads: how much of its rate other work keeps under a burden on the store."""

import time
from collections.abc import Callable, Iterator

from . import Failure
from .bench import Bench, Result, warmed
from .figure import RATE, Figure, measure
from .site import Site
from .taskwell import Taskwell

BALLAST = "ballast"
INTERVALS = 10


def compared(name: str, result: Result, before: Figure) -> Figure:
    kept = round(100 * result["per_s"] / before.result["per_s"])
    return Figure(name, RATE + ", {kept_pct}% of the rate before", result | {"kept_pct": kept})


def beside(bench: Bench[Taskwell], script: str, count: int, state: str) -> Iterator[Figure]:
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
    bench.server.database.fill(script, BALLAST, count)
    filling = {"tasks": count, "seconds": round(time.monotonic() - began)}
    yield Figure("filling the store", "{tasks:,} tasks in {seconds} s", filling)

    for name, trial in trials.items():
        after = measure(site, name, RATE, trial)
        yield compared(f"{name} beside {count:,} {state}", after.result, before[name])
    if (left := bench.server.count(BALLAST, state)) != count:
        raise Failure(f"of {count} tasks, only {left} are still {state}")


def paused(site: Site) -> Iterator[Figure]:
    """other work beside a long queue for a paused supplier"""
    with warmed(site, Taskwell, "deliver", paused=1) as bench:
        yield from beside(bench, "fill_queued.sql", site.options.queued, "Queued")


def history(site: Site) -> Iterator[Figure]:
    """other work beside many finished tasks"""
    with warmed(site, Taskwell, "deliver") as bench:
        yield from beside(bench, "fill_finished.sql", site.options.finished, "Succeeded")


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
