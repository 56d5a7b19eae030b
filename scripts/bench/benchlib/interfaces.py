"""Workloads for the other ways in: batches, SQL, cancels and long polls."""

import contextlib
import functools
import select
import socket
import time
from collections.abc import Iterator

from . import BENCH, Failure, postgres
from .bench import Bench, Result, delivery, percentiles, replies_rate, warmed
from .figure import LATENCY, RATE, Figure, measure
from .processes import output_of
from .site import Site
from .taskwell import Taskwell
from .wire import Client

QUEUED_AND_RUN = "{accepts_per_s:,} accepted/s; {per_s:,} finished/s"
BATCH_LIMIT = 1000
WAITING_SECONDS = 2


def endless_wait(task_id: str) -> dict[str, str]:
    return {"id": task_id, "kind": "wait", "text": "until cancelled"}


def batch(site: Site) -> Iterator[Figure]:
    """POST /batch, with small and full batches"""
    with warmed(site, Taskwell, "echo") as bench:
        for size, connections in (10, 16), (BATCH_LIMIT, 2):
            limit = max(site.options.backlog // 2 // size, 1)
            load = bench.load("batch", size=size, connections=connections, limit=limit)
            yield measure(site, f"batches of {size:,}", QUEUED_AND_RUN, lambda: bench.throughput(load))


def submit_by_sql(bench: Bench[Taskwell], tasks: int, size: int, clients: int) -> Result:
    transactions = max(tasks // size // clients, 1)
    tasks = transactions * size * clients
    bench.begin()
    argv = [str(postgres.program("pgbench")), "-n", "-Mprepared", f"-c{clients}", f"-t{transactions}"]
    argv += ["-Dn=0", f"-Dsize={size}", f"-Dprefix={bench.prefix}", f"-f{BENCH}/submit.sql"]
    meter, began = bench.meter(), time.monotonic()
    output_of([*argv, bench.server.database.url])
    accepted = {"accepts_per_s": round(tasks / (time.monotonic() - began))}
    return bench.rate(tasks, began, meter) | accepted


def sql(site: Site) -> Iterator[Figure]:
    """taskwell.submit(), driven by pgbench"""
    backlog = site.options.backlog
    with warmed(site, Taskwell, "deliver") as bench:
        for tasks, size, clients in (backlog // 8, 1, 16), (backlog // 3, 1000, 2):
            trial = functools.partial(submit_by_sql, bench, tasks, size, clients)
            yield measure(site, f"SQL submit, {size:,} a commit", QUEUED_AND_RUN, trial)
        yield measure(site, "SQL submit to arrival", LATENCY, bench.outbox, "p50_ms")


def check_cancelled(bench: Bench[Taskwell], tasks: int) -> None:
    if (stored := bench.server.count(bench.prefix, "Cancelled")) < tasks:
        raise Failure(f"{tasks} cancels were answered, but the store shows {stored}")


def cancel_queued(bench: Bench[Taskwell]) -> Result:
    load = bench.load("cancel", limit=max(bench.options.backlog // 5, 1))
    bench.begin()
    bench.server.database.fill("fill_queued.sql", bench.prefix, load.limit + 2 * load.connections)
    meter = bench.meter()
    result = replies_rate(bench.apply(load, "/tasks/%s/cancel"), meter)
    check_cancelled(bench, result["ok"])
    return result


def cancel_running(bench: Bench[Taskwell]) -> Result:
    bench.begin()
    client, meter, samples = Client(bench.server.address), bench.meter(), []
    for number in range(bench.options.samples):
        task_id = f"{bench.prefix}-{number}"
        client.call("POST", "/tasks", endless_wait(task_id))
        began = time.monotonic()
        client.call("POST", f"/tasks/{task_id}/cancel")
        samples.append(1000 * (time.monotonic() - began))
    check_cancelled(bench, len(samples))
    return percentiles(samples) | {"cpu_pct": meter.percentages()}


def cancel(site: Site) -> Iterator[Figure]:
    """cancels of queued and of running tasks"""
    with warmed(site, Taskwell, "echo", paused=1) as bench:
        yield measure(site, "cancel queued tasks", f"{RATE}; {LATENCY}", lambda: cancel_queued(bench))
        yield measure(site, "cancel a running task", LATENCY, lambda: cancel_running(bench), "p50_ms")


class Waiters:
    """A long poll for each id, on a connection of its own that closes with `stack`."""

    def __init__(self, bench: Bench[Taskwell], ids: list[str], stack: contextlib.ExitStack) -> None:
        self.bench = bench
        self.sockets: list[socket.socket] = []
        for task_id in ids:
            waiter = stack.enter_context(
                socket.create_connection(("127.0.0.1", bench.server.address.port), 60)
            )
            waiter.sendall(
                f"GET /tasks/{task_id} HTTP/1.1\r\nHost: localhost\r\nPrefer: wait=60\r\n\r\n".encode()
            )
            self.sockets.append(waiter)

    def cost(self) -> Result:
        """What taskwell and PostgreSQL spend while all wait, in percent of one CPU."""
        time.sleep(0.5)
        meter = self.bench.meter()
        time.sleep(WAITING_SECONDS)
        spent = meter.seconds()
        replies = select.poll()
        for waiter in self.sockets:
            replies.register(waiter, select.POLLIN)
        if early := replies.poll(0):
            raise Failure(f"{len(early)} long polls ended before their task did")
        return {
            "waiting_cpu_pct": round(100 * (spent["peer"] + spent["postgres"]) / WAITING_SECONDS, 1),
            "cpu_pct": meter.percentages(),
        }

    def hear(self, state: str, began: float) -> Result:
        for waiter in self.sockets:
            reply = b""
            while not reply.rstrip().endswith(b"}") and (more := waiter.recv(65536)):
                reply += more
            if f'"{state}"'.encode() not in reply:
                raise Failure(f"a long poll expected {state}, and got {reply[:300]!r}")
        return {"wake_ms": round(1000 * (time.monotonic() - began))}


def wake_on_one_task(bench: Bench[Taskwell]) -> Result:
    bench.begin()
    client, task_id = Client(bench.server.address), f"{bench.prefix}-1"
    client.call("POST", "/tasks", endless_wait(task_id))
    with contextlib.ExitStack() as stack:
        waiters = Waiters(bench, [task_id] * bench.options.waiters, stack)
        cost, began = waiters.cost(), time.monotonic()
        client.call("POST", f"/tasks/{task_id}/cancel")
        woken = waiters.hear("Cancelled", began)
    return woken | cost


def wake_on_own_tasks(bench: Bench[Taskwell]) -> Result:
    """The time includes making the deliveries."""
    bench.begin()
    client = Client(bench.server.address)
    ids = [f"{bench.prefix}-{number}" for number in range(bench.options.waiters)]
    with contextlib.ExitStack() as stack:
        with bench.sink.holding():
            for first in range(0, len(ids), BATCH_LIMIT):
                client.call("POST", "/batch", [delivery(task_id) for task_id in ids[first:][:BATCH_LIMIT]])
            waiters = Waiters(bench, ids, stack)
            cost, began = waiters.cost(), time.monotonic()
        woken = waiters.hear("Succeeded", began)
    return woken | cost | bench.check_sink(len(ids))


def polls(site: Site) -> Iterator[Figure]:
    """long polls: the CPU they cost while waiting, and the time to wake them all"""
    template = "all woken in {wake_ms:,} ms; {waiting_cpu_pct}% of a CPU while waiting"
    name = f"{site.options.waiters:,} long polls"
    with warmed(site, Taskwell, "deliver") as bench:
        yield measure(site, f"{name}, one task", template, lambda: wake_on_one_task(bench), "wake_ms")
        yield measure(site, f"{name}, a delivery each", template, lambda: wake_on_own_tasks(bench), "wake_ms")
