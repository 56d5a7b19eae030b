"""Workloads for what the daemon itself costs: time to start, memory, and work while idle."""

import functools
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from . import daemon
from .bench import Result, fresh, warmed
from .figure import Figure, measure
from .postgres import Database
from .processes import scratch_folder
from .site import Site
from .taskwell import Taskwell
from .usage import Meter
from .wire import Address

IDLE_SECONDS = 10


def start_and_stop(site: Site, home: Path) -> Result:
    meter, began = Meter({}), time.monotonic()
    with daemon.running(home, Address(), program=site.options.program):
        ready = time.monotonic()
    return {
        "start_ms": round(1000 * (ready - began)),
        "stop_ms": round(1000 * (time.monotonic() - ready)),
        "cpu_pct": meter.percentages(),
    }


def first_start(site: Site) -> Result:
    with scratch_folder() as home:
        return start_and_stop(site, home)


def startup(site: Site) -> Iterator[Figure]:
    """from start to ready, with the private store"""
    template = "ready in {start_ms:,} ms; stops in {stop_ms:,} ms"
    yield measure(site, "first start", template, functools.partial(first_start, site), "start_ms")
    with scratch_folder() as home:
        start_and_stop(site, home)
        yield measure(
            site, "later start", template, functools.partial(start_and_stop, site, home), "start_ms"
        )


def memory(site: Site) -> Iterator[Figure]:
    """PSS of master and workers under load, and its growth over many tasks"""
    with warmed(site, Taskwell, "deliver") as bench:
        meter = bench.meter()
        modes = "deliver", "echo", "echo", "echo", "deliver"
        shares = 0.05, 0.3, 0.3, 0.3, 0.05
        stages = [
            bench.throughput(bench.load(mode, limit=max(round(share * site.options.tasks), 1)))
            for mode, share in zip(modes, shares)
        ]
        sizes = [stage["pss_load_mib"] for stage in stages]
        result = {
            total: sum(stage.get(total, 0) for stage in stages) for total in ("tasks", "errors", "duplicates")
        }
        result |= {"pss_idle_mib": bench.idle_mib, "pss_load_mib": max(sizes), "pss_stages_mib": sizes}
        result |= {"growth_mib": round(sizes[-1] - sizes[0], 1), "cpu_pct": meter.percentages()}
    template = "{pss_idle_mib} MiB idle, {pss_load_mib} under load; {growth_mib:+} over {tasks:,} tasks"
    yield Figure("memory (PSS)", template, result)


def idle_transactions(site: Site, name: str, new_meter: Callable[[], Meter]) -> Result:
    outside = Database(site.postgres.sockets, "postgres")  # so that asking does not count
    count = f"SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = '{name}'"
    time.sleep(3)  # PostgreSQL counts those of the start a little late
    meter, before = new_meter(), int(outside.sql(count))
    time.sleep(IDLE_SECONDS)
    return {"per_s": (int(outside.sql(count)) - before) / IDLE_SECONDS, "cpu_pct": meter.percentages()}


def idle(site: Site) -> Iterator[Figure]:
    """the transactions that a daemon makes with nothing to do"""
    with fresh(site, Taskwell) as bench:
        result = idle_transactions(site, bench.server.database.name, bench.meter)
    yield Figure("an idle daemon", "{per_s} transactions/s", result)
