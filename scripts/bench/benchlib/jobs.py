"""Workloads of jobs, which a worker takes over HTTP."""

import contextlib
import json
import random
import select
import time
from collections.abc import Iterator
from functools import partial

from . import Failure
from .bench import Bench, Result, fresh, percentiles, warmed
from .figure import LATENCY, THROUGHPUT, Figure, measure
from .site import Site
from .taskwell import Taskwell
from .wire import Client, wait_until

WAITING_SECONDS = 5
SUBMIT = "POST /tasks HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n%s"


def job(task_id: str) -> dict[str, object]:
    return {"id": task_id, "kind": "job", "queue": "bench"}


def begin_take(worker: Client, take_id: str) -> None:
    headers = worker.headers | {"Prefer": "wait=60"}
    worker.connection.request("POST", "/queues/bench/take", json.dumps({"id": take_id}).encode(), headers)


def finish_job(worker: Client) -> None:
    """Reads the reply to a take, and reports on its job."""
    reply = json.load(worker.connection.getresponse())
    if len(reply.get("jobs", ())) != 1:
        raise Failure(f"a take got {reply}")
    report = {"id": reply["jobs"][0]["id"], "token": reply["jobs"][0]["token"], "state": "Succeeded"}
    worker.call("POST", "/queues/bench/report", {"reports": [report]})


def time_lone_jobs(bench: Bench[Taskwell]) -> Result:
    """New connections now and then, so that submit and take meet in one worker process or not, by chance."""
    bench.begin()
    meter, samples = bench.meter(), []
    for n in range(bench.options.samples):
        if n % 5 == 0:
            worker, client = Client(bench.server.address), Client(bench.server.address)
            client.call("GET", "/healthz")
        begin_take(worker, f"{bench.prefix}-{n}")
        time.sleep(random.uniform(0.01, 0.03))
        draft = json.dumps(job(f"{bench.prefix}-{n}"))
        request = (SUBMIT % (len(draft), draft)).encode()
        began = time.monotonic_ns()
        client.connection.sock.sendall(request)
        select.select([worker.connection.sock], [], [], 10)
        samples.append((time.monotonic_ns() - began) / 1e6)
        client.connection.sock.recv(4096)
        finish_job(worker)
    return percentiles(samples) | {"cpu_pct": meter.percentages()}


def jobs(site: Site) -> Iterator[Figure]:
    """jobs that a Node worker takes in batches"""
    with warmed(site, Taskwell, "echo", jobs=1) as bench:
        yield measure(site, "jobs", THROUGHPUT, bench.echo)


def handover(site: Site) -> Iterator[Figure]:
    """from the submit of a lone job until a worker that waits has it"""
    for name, workers in ("submit to a waiting take", 0), ("the same with one worker process", 1):
        with fresh(site, Taskwell, workers=workers) as bench:
            yield measure(site, name, LATENCY, partial(time_lone_jobs, bench), "p50_ms")


def wake_one(bench: Bench[Taskwell], stack: contextlib.ExitStack) -> Result:
    server, poller = bench.server, select.poll()
    for n in range(bench.options.waiters):
        worker = Client(server.address)
        stack.callback(worker.connection.close)
        begin_take(worker, f"waiting-{n}")
        poller.register(worker.connection.sock, select.POLLIN)
    waiting = f"SELECT count(*) = {bench.options.waiters} FROM taskwell.waiting_take"
    wait_until("the takes", lambda: server.database.sql(waiting) == "t", 0.2)

    meter = bench.meter()
    time.sleep(WAITING_SECONDS)
    spent, shares = meter.seconds(), meter.percentages()
    Client(server.address).call("POST", "/tasks", job("only"))
    time.sleep(0.5)
    percent = {f"{who}_pct": round(100 * spent[who] / WAITING_SECONDS, 1) for who in ("peer", "postgres")}
    return percent | {"woken": len(poller.poll(0)), "cpu_pct": shares}


def takes(site: Site) -> Iterator[Figure]:
    """takes that wait: the CPU they cost, and how many one job wakes"""
    template = "{peer_pct}% of a CPU, PostgreSQL {postgres_pct}%; a job wakes {woken}"
    with fresh(site, Taskwell) as bench, contextlib.ExitStack() as stack:
        yield Figure(f"{site.options.waiters:,} waiting takes", template, wake_one(bench, stack))
