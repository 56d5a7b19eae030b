"""Workloads that run tasks of each kind, submitted one to a request."""

import functools
from collections.abc import Iterator

from .bench import Bench, Result, warmed
from .figure import LATENCY, RATE, THROUGHPUT, Figure, measure
from .site import Site
from .taskwell import Taskwell

KIB = 1024
ENVELOPE = 200  # bytes of a draft around its padding, at most


def echo(site: Site) -> Iterator[Figure]:
    """echo tasks, with 16 slots"""
    with warmed(site, Taskwell, "echo") as bench:
        yield measure(site, "echo", THROUGHPUT, bench.echo)


def deliver(site: Site) -> Iterator[Figure]:
    """deliveries, with 16 slots"""
    with warmed(site, Taskwell, "deliver") as bench:
        yield measure(site, "deliver", THROUGHPUT, bench.deliver)


def latency(site: Site) -> Iterator[Figure]:
    """from a lone submit to its arrival at the supplier"""
    with warmed(site, Taskwell, "deliver") as bench:
        yield measure(site, "submit to arrival", LATENCY, bench.latency, "p50_ms")


def status(site: Site) -> Iterator[Figure]:
    """reads of finished deliveries by id"""
    with warmed(site, Taskwell, "deliver") as bench:
        yield measure(site, "status reads", "{per_s:,} reads/s; " + LATENCY, bench.status)


def drain(site: Site) -> Iterator[Figure]:
    """a backlog of deliveries"""
    with warmed(site, Taskwell, "deliver") as bench:
        yield measure(site, f"drain of {site.options.backlog:,}", RATE, bench.drain)


def commands(site: Site) -> Iterator[Figure]:
    """command tasks that run cat"""
    with warmed(site, Taskwell, "echo", commands=1) as bench:
        load = bench.load("command", connections=16)
        yield measure(site, "commands", THROUGHPUT, lambda: bench.throughput(load))


def https(site: Site) -> Iterator[Figure]:
    """TLS from clients, and TLS to the supplier"""
    with warmed(site, Taskwell, "echo", https_in=1) as bench:
        yield measure(site, "HTTPS in: echo", THROUGHPUT, bench.echo)
        load = bench.load("echo", reconnects=True)
        yield measure(site, "HTTPS in: a connection each", THROUGHPUT, lambda: bench.throughput(load))
    with warmed(site, Taskwell, "deliver", https_out=1) as bench:
        yield measure(site, "HTTPS out: deliver", THROUGHPUT, bench.deliver)


def callbacks(site: Site) -> Iterator[Figure]:
    """deliveries by OAuth2 and HTTPS, each acknowledged and then confirmed by a signed callback"""
    with warmed(site, Taskwell, "deliver", https_out=1, callbacks=1) as bench:
        yield measure(site, "OAuth2, HTTPS, callbacks", THROUGHPUT, bench.deliver)


def deliver_large(bench: Bench[Taskwell], size: int) -> Result:
    connections = bench.options.connections if size < 64 * KIB else 16
    result = bench.throughput(bench.load("deliver", size=size - ENVELOPE, connections=connections))
    return result | {"mib_per_s": round(result["tasks"] * size / KIB**2 / result["seconds"], 1)}


def payloads(site: Site) -> Iterator[Figure]:
    """deliveries of 1 KiB to 1 MiB"""
    template = RATE + ", {mib_per_s} MiB/s; {pss_load_mib} MiB PSS"
    with warmed(site, Taskwell, "deliver") as bench:
        for kib in 1, 16, 128, 1024:
            trial = functools.partial(deliver_large, bench, kib * KIB)
            yield measure(site, f"payloads of {kib:,} KiB", template, trial)


def slow(site: Site) -> Iterator[Figure]:
    """a supplier that takes 50 ms, with 1,024 slots"""
    with warmed(site, Taskwell, "deliver", concurrency=1024, delay_ms=50) as bench:
        template = RATE + " of 20,480 possible; {pss_load_mib} MiB PSS"
        load = bench.load("deliver", connections=max(site.options.connections, 256))
        yield measure(site, "50 ms supplier, 1,024 slots", template, lambda: bench.throughput(load))
