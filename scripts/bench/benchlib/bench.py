"""The trials that any server can take. A task counts once the store shows it finished."""

import contextlib
import dataclasses
import json
import math
import random
import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from . import Failure, Refusal, sink, wrk
from .site import Server, Site
from .usage import Meter, pss_mib
from .wire import Client, wait_until
from .wrk import Load, Replies

Result = dict[str, Any]
AnyServer = TypeVar("AnyServer", bound=Server)

DISTURBED_PERCENT = 10


def median_of(count: int, trial: Callable[[], Result], key: str = "per_s") -> Result:
    """Of several trials, up to two that unrelated processes disturbed are taken again."""
    trials: list[Result] = []
    disturbed: list[float] = []
    while len(trials) < count:
        result = trial()
        if result["cpu_pct"]["other"] > DISTURBED_PERCENT and len(disturbed) < min(2, count - 1):
            disturbed.append(result[key])
        else:
            trials.append(result)
    median = sorted(trials, key=lambda result: float(result[key]))[(count - 1) // 2]
    return median | {"trials": [result[key] for result in trials], "disturbed": disturbed}


def percentiles(milliseconds: list[float]) -> Result:
    ranked = sorted(milliseconds)
    p50, p99 = (round(ranked[math.ceil(share * len(ranked)) - 1], 2) for share in (0.5, 0.99))
    return {"p50_ms": p50, "p99_ms": p99, "samples": len(ranked)}


def replies_rate(replies: Replies, meter: Meter) -> Result:
    return {"per_s": round(replies.ok / replies.seconds), **vars(replies), "cpu_pct": meter.percentages()}


def delivery(task_id: str, order_id: str = "timed") -> dict[str, object]:
    """The sink notes when an order with the usual id arrives."""
    payload = {"order_id": order_id, "sku": "A-1", "qty": 3}
    return {"id": task_id, "kind": "deliver", "to": "sink", "order_id": order_id, "payload": payload}


class Bench(Generic[AnyServer]):
    def __init__(self, server: AnyServer) -> None:
        self.server, self.sink, self.options = server, server.sink, server.site.options
        self.idle_mib = pss_mib(server.pids)
        self.prefix = wrk.new_prefix()
        self.priority = 0  # of the tasks that wrk submits
        self.finished_before = 0
        self.arrived_before = self.sink.arrivals()

    def meter(self) -> Meter:
        server = self.server
        return Meter({"peer": server.pids, "sink": [self.sink.pid], "postgres": [server.site.postgres.pid]})

    def load(self, mode: str, **changes: Any) -> Load:
        """With a limit, it lasts as long as that takes."""
        seconds = self.options.timeout if "limit" in changes else self.options.seconds
        size = self.options.pad if mode == "deliver" else 0
        mode = "job" if mode == "echo" and self.server.settings.get("jobs") else mode
        usual = Load(mode, seconds, self.options.connections, size=size, priority=self.priority)
        return dataclasses.replace(usual, **changes)

    def apply(self, load: Load, path: str) -> Replies:
        return wrk.apply(load, self.server.address, path, self.prefix)

    def begin(self) -> None:
        """Waits out the requests that wrk left in flight. Counting then starts anew, under a new prefix."""
        previous = -1
        while (count := self.server.finished(self.prefix)) != previous:
            previous = count
            time.sleep(0.1)
        self.prefix = wrk.new_prefix()
        self.finished_before = self.server.finished(self.prefix)
        self.arrived_before = self.sink.arrivals()

    def await_finished(self, tasks: int) -> float:
        """Returns the time of the first poll to see that many finished. Polls rarely while far from it."""
        deadline = time.monotonic() + self.options.timeout
        polled_at, was_missing = 0.0, 0
        while True:
            now = time.monotonic()
            missing = self.finished_before + tasks - self.server.finished(self.prefix)
            if missing <= 0:
                return now
            if now > deadline:
                raise Failure(f"{missing} of {tasks} tasks are unfinished after {self.options.timeout} s")
            time_left = (
                missing * (now - polled_at) / (was_missing - missing) if missing < was_missing else 0.1
            )
            polled_at, was_missing = now, missing
            time.sleep(min(max(time_left / 2, 0.02), 1))

    def rate(self, tasks: int, began: float, meter: Meter) -> Result:
        seconds = self.await_finished(tasks) - began
        shares = meter.percentages()
        return {
            "per_s": round(tasks / seconds),
            "tasks": tasks,
            "seconds": round(seconds, 2),
            "cpu_pct": shares,
        }

    def check_sink(self, tasks: int) -> Result:
        now, before = self.sink.arrivals(), self.arrived_before
        distinct = now.distinct - before.distinct
        if distinct < tasks:
            raise Failure(f"{tasks} deliveries finished, but the sink saw {distinct} keys")
        return {"duplicates": now.requests - before.requests - distinct}

    def throughput(self, load: Load) -> Result:
        """From the first submit until all are finished, so a backlog counts against the rate."""
        self.begin()
        meter, began = self.meter(), time.monotonic()
        replies = self.apply(load, "/batch" if load.mode == "batch" else self.server.submit_path)
        tasks = replies.ok * (load.size if load.mode == "batch" else 1)
        result: Result = {
            "accepts_per_s": round(tasks / replies.seconds),
            "accept_p50_ms": replies.p50_ms,
            "accept_p99_ms": replies.p99_ms,
            "errors": replies.errors,
            "pss_load_mib": pss_mib(self.server.pids),
        }
        return (
            self.rate(tasks, began, meter)
            | result
            | (self.check_sink(tasks) if load.mode == "deliver" else {})
        )

    def echo(self) -> Result:
        return self.throughput(self.load("echo"))

    def deliver(self) -> Result:
        return self.throughput(self.load("deliver"))

    def latency_of(self, submit: Callable[[str], object]) -> Result:
        """One task every 10 to 30 ms, from just before its submit until it arrives at the sink.

        `errors` counts the submits that got 503.
        """
        self.begin()
        meter, deadline = self.meter(), time.monotonic() + 20
        samples: list[float] = []
        refused = 0
        while len(samples) + refused < self.options.samples and time.monotonic() < deadline:
            seen = self.sink.arrivals().timed
            began = time.monotonic_ns()
            try:
                submit(f"{self.prefix}-{len(samples)}")
            except Refusal:
                refused += 1
                continue
            time.sleep(random.uniform(0.01, 0.03))
            wait_until("the delivery", lambda: self.sink.arrivals().timed > seen)
            samples.append((self.sink.arrivals().last_ns - began) / 1e6)
        if not samples:
            raise Failure(f"all {refused} submits got 503")
        self.await_finished(len(samples))
        result = percentiles(samples) | {"errors": refused, "cpu_pct": meter.percentages()}
        return result | self.check_sink(len(samples))

    def latency(self) -> Result:
        client, path = Client(self.server.address), self.server.submit_path
        return self.latency_of(lambda key: client.call("POST", path, delivery(key), {"Idempotency-Key": key}))

    def outbox(self) -> Result:
        statement = self.server.submit_sql
        if not statement:
            raise Failure("it has no SQL function that submits a task")
        with self.server.database.session() as ask:
            return self.latency_of(lambda key: ask(statement % json.dumps(delivery(key))))

    def status(self) -> Result:
        """Makes some deliveries, and reads them at random. The last few ids may never have been sent."""
        self.begin()
        made = self.apply(self.load("deliver", seconds=self.options.warmup), self.server.queue_path).ok
        self.await_finished(made)
        load = self.load("status", size=max(made - 4 * self.options.connections, 2))
        meter = self.meter()
        return replies_rate(self.apply(load, self.server.status_path), meter)

    def drain(self) -> Result:
        """Builds a backlog while the sink withholds its answers, and times it from their release."""
        self.begin()
        with self.sink.holding():
            replies = self.apply(self.load("deliver", limit=self.options.backlog), self.server.queue_path)
            self.server.database.sql("ANALYZE")  # as autovacuum would on a server that had been up for longer
            result = {"errors": replies.errors, "pss_backlog_mib": pss_mib(self.server.pids)}
            meter, began = self.meter(), time.monotonic()
        return self.rate(replies.ok, began, meter) | result | self.check_sink(replies.ok)


@contextlib.contextmanager
def fresh(site: Site, kind: type[AnyServer], **settings: int) -> Iterator[Bench[AnyServer]]:
    """A new server and a new sink."""
    with contextlib.ExitStack() as stack:
        supplier = stack.enter_context(sink.running(site.folder, site.certificate, site.options.supplier_ms))
        yield Bench(kind(site, supplier, stack, **settings))


@contextlib.contextmanager
def warmed(site: Site, kind: type[AnyServer], mode: str, **settings: int) -> Iterator[Bench[AnyServer]]:
    """The same, after some untimed load in that mode."""
    with fresh(site, kind, **settings) as bench:
        bench.throughput(bench.load(mode, seconds=site.options.warmup))
        yield bench
