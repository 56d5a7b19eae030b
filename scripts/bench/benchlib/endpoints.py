"""Workloads for events and endpoints. An event counts once its deliveries have reached the receiver."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from . import BENCH, Failure, daemon
from .bench import Bench, Result, delivery, fresh, percentiles
from .figure import LATENCY, RATE, Figure, measure
from .footprint import idle_transactions
from .interfaces import BATCH_LIMIT
from .processes import output_of, scratch_folder, serving
from .site import Site
from .taskwell import Taskwell
from .usage import family, pss_mib
from .wire import Address, Client, wait_until

SPREAD = 1000
CROWD = 10_000
VERIFIER = "standardwebhooks@1.1.1"
PAYLOAD: dict[str, object] = {"order_id": "bulk", "sku": "A-1", "qty": 3}

SIGNED_SUPPLIER = """
[supplier.hook]
contract = webhook
url = {url}
secret = env:BENCH_TOKEN
max_concurrent = {concurrency}
"""


class Publisher(Taskwell):
    """It has a key for endpoints' secrets, and a signed webhook supplier to compare them with."""

    defaults = Taskwell.defaults | dict(untuned=1)

    def settings_text(self) -> str:
        self.url = f"{self.sink.plain.url}/orders"
        text = super().settings_text()
        text = text.replace("[server]", "[server]\ngrace = 100ms\nsecrets_key = env:BENCH_TOKEN")
        return text + SIGNED_SUPPLIER.format(url=self.url, **self.settings)

    def call_each(self, calls: list[tuple[str, str, object]]) -> list[Any]:
        def call_some(first: int) -> list[Any]:
            client = Client(self.address)
            return [client.call(*call) for call in calls[first:][:500]]

        with ThreadPoolExecutor(4) as pool:
            return list(itertools.chain.from_iterable(pool.map(call_some, range(0, len(calls), 500))))

    def add_endpoints(self, count: int, settings: Callable[[int], dict[str, object]]) -> list[Any]:
        usual: dict[str, object] = {"url": self.url}
        return self.call_each([("PUT", f"/endpoints/e{n}", usual | settings(n)) for n in range(count)])

    def fill(self) -> None:
        self.database.run_script("fill_endpoints.sql", count=self.site.options.endpoints)


def event(key: str, account: object, payload: dict[str, object] = PAYLOAD) -> dict[str, object]:
    return {"id": key, "kind": "event", "type": "paid", "account": str(account), "payload": payload}


# ---- the rate


def batched_rate(bench: Bench[Publisher], drafts: list[dict[str, object]], deliveries: int) -> Result:
    client, before = Client(bench.server.address), bench.sink.arrivals().distinct
    meter, began = bench.meter(), time.monotonic()
    for first in range(0, len(drafts), BATCH_LIMIT):
        client.call("POST", "/batch", drafts[first:][:BATCH_LIMIT])
    wait_until("the deliveries", lambda: bench.sink.arrivals().distinct >= before + deliveries)
    return bench.rate(deliveries, began, meter) | {"pss_load_mib": pss_mib(bench.server.pids)}


def rate_of(site: Site, accounts: int, **settings: int) -> Result:
    """With no accounts, to the supplier. The first round only warms up."""
    with fresh(site, Publisher, **settings) as bench:
        if accounts > 0:
            bench.server.add_endpoints(SPREAD, lambda number: {"account": str(number % accounts)})
            bench.server.fill()
        for deliveries in 2 * SPREAD, max(site.options.backlog // 2 // SPREAD, 1) * SPREAD:
            bench.begin()
            count = deliveries * (accounts or SPREAD) // SPREAD
            keys = [f"{bench.prefix}-{number}" for number in range(count)]
            drafts = [
                event(key, number % accounts) if accounts else delivery(key, "bulk") | {"to": "hook"}
                for number, key in enumerate(keys)
            ]
            bench.finished_before += len(drafts) if accounts else 0
            result = batched_rate(bench, drafts, deliveries) | bench.check_sink(deliveries)
        return result


def events(site: Site) -> Iterator[Figure]:
    """signed deliveries from batches: to one supplier, and spread over 1,000 endpoints"""
    yield measure(site, "one supplier, 16 slots", RATE, lambda: rate_of(site, 0))
    yield measure(site, "one supplier, 256 slots", RATE, lambda: rate_of(site, 0, concurrency=256))
    template = RATE + " in {pss_load_mib} MiB"
    yield measure(site, "each event to 1,000 endpoints", template, lambda: rate_of(site, 1))
    yield measure(site, "each event to 1 of 1,000", template, lambda: rate_of(site, SPREAD))


# ---- what stored endpoints cost


def put_times(server: Publisher) -> Result:
    client, samples = Client(server.address), []
    for number in range(server.site.options.samples):
        began = time.monotonic()
        client.call("PUT", f"/endpoints/new{number}", {"url": server.url, "headers": {"X-Key": "secret"}})
        samples.append(1000 * (time.monotonic() - began))
    return percentiles(samples)


@contextlib.contextmanager
def other_host(server: Publisher) -> Iterator[Client]:
    """Its key opens no endpoint that the server made, so it can change those and cannot deliver to them."""
    address, env = Address(), {"TASK_DB_URL": server.database.url, "KEY": "the-key-of-the-other-host"}
    program, flag = server.site.options.program, "--secrets-key=env:KEY"
    with scratch_folder() as home, daemon.running(home, address, flag, program=program, env=env):
        yield Client(address)


def change_times(bench: Bench[Publisher]) -> Result:
    """The slow case: a delivery that a rate holds back, until a PUT on another host lifts that."""
    server, samples = bench.server, []
    client, settings = Client(server.address), {"url": server.url, "account": "slow"}
    with other_host(server) as other:
        for number in range(6):
            name, seen = f"/endpoints/slow{number}", bench.sink.arrivals().requests
            client.call("PUT", name, settings | {"rate": "1/h", "account": f"slow{number}"})
            drafts = [event(f"{bench.prefix}-{number}-{n}", f"slow{number}") for n in range(2)]
            client.call("POST", "/batch", drafts)
            time.sleep(0.2 + 0.08 * number)
            began = time.monotonic()
            other.call("PUT", name, settings | {"account": f"slow{number}"})
            wait_until("the held delivery", lambda: bench.sink.arrivals().requests == seen + 2, pause=0.005)
            samples.append(1000 * (time.monotonic() - began))
    return percentiles(samples)


def endpoints(site: Site) -> Iterator[Figure]:
    """with many endpoints stored: an idle daemon, a PUT, and how soon that holds on another host"""
    with fresh(site, Publisher) as bench:
        bench.server.add_endpoints(1, lambda _: {})
        bench.server.fill()
        result = idle_transactions(site, bench.server.database.name, bench.meter)
        result["pss_mib"] = pss_mib(bench.server.pids)
        yield Figure("idle beside endpoints", "{per_s} transactions/s in {pss_mib} MiB", result)
        yield Figure("PUT /endpoints", LATENCY, put_times(bench.server))
        template = "holds after {p50_ms} ms, at worst {p99_ms}"
        yield Figure("a change on another host", template, change_times(bench))


# ---- endpoints that hang


@contextlib.contextmanager
def broadcasting(address: Address, pause: float) -> Iterator[None]:
    """Gives each account of the crowd an event in turn, 100 of them after each pause."""
    stop, client = threading.Event(), Client(address)

    def broadcast() -> None:
        for first in itertools.count(0, 100):
            client.call("POST", "/batch", [event(f"crowd-{n}", n % CROWD) for n in range(first, first + 100)])
            if stop.wait(pause):
                return

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(broadcast)
        try:
            yield
        finally:
            stop.set()
            running.result()


def hanging(site: Site) -> Iterator[Figure]:
    """10,000 endpoints, of which 100 hang with a backlog, under 1,000 events a second"""
    with fresh(site, Publisher) as bench, socket.create_server(("127.0.0.1", 0), backlog=4096) as silent:
        server, client = bench.server, Client(bench.server.address)
        silence: dict[str, object] = {"url": f"http://127.0.0.1:{silent.getsockname()[1]}/"}
        server.add_endpoints(CROWD, lambda n: dict({} if n % 100 else silence, account=str(n)))
        client.call("POST", "/batch", [event(f"backlog-{n}", n % 100 * 100) for n in range(1000)])
        drafts: dict[str, Callable[[str], object]] = {
            "an event": lambda key: event(key, 1, {"order_id": "timed"}),
            "an order": delivery,
        }
        with broadcasting(server.address, 0.1):
            for name, draft in drafts.items():
                result = bench.latency_of(lambda key: client.call("POST", "/tasks", draft(key)))
                yield Figure(f"{name}, beside those that hang", LATENCY, result)


# ---- signatures, through kills


@contextlib.contextmanager
def verifying() -> Iterator[Address]:
    with scratch_folder() as home:
        flags = "--ignore-scripts", "--no-audit", "--no-fund"
        output_of(["npm", "install", f"--prefix={home}", *flags, VERIFIER])
        address, script = Address(), shutil.copy(BENCH / "node/verifier.mjs", home)
        argv = ["node", script, str(address.port)]
        with serving(argv, home / "verifier.log", lambda: Client(address).call("GET", "/count")):
            yield address


def kill_during_fan_out(server: Publisher, key: str, thresholds: Iterable[int]) -> int:
    """Kills all workers whenever the event, still open, has made the next of these numbers of deliveries."""
    made = f"SELECT count(*) FROM taskwell.task WHERE id > '{key}~' AND id < '{key}~~'"
    kills = 0
    with server.database.session() as ask:
        for threshold in thresholds:
            wait_until("the fan-out", lambda: int(ask(made)) >= threshold, pause=0.002)
            if int(ask(made)) < CROWD:
                for worker in set(family(server.pids)) - set(server.pids):
                    os.kill(worker, signal.SIGKILL)
                kills += 1
    return kills


def verified_fan_out(server: Publisher, verifier: Client, key: str, secrets: dict[str, list[str]]) -> Result:
    before = verifier.call("POST", "/secrets", secrets)
    Client(server.address).call("POST", "/tasks", event(key, "all"))
    kills = kill_during_fan_out(server, key, (1, CROWD // 3, 2 * CROWD // 3))
    wait_until("the deliveries", lambda: server.count(key[:-2], "Succeeded") == CROWD + 1, pause=0.2)

    seen = {name: count - before[name] for name, count in verifier.call("GET", "/count").items()}
    result = Client(server.address).call("GET", f"/tasks/{key}")["result"]
    if kills == 0 or seen["refused"] > 0 or seen["distinct"] != CROWD or result != str(CROWD):
        raise Failure(f"after {kills} kills the event's result is {result}, and the receiver saw {seen}")
    return seen | {"kills": kills, "repeats": seen["requests"] - CROWD}


def fan_out(site: Site) -> Iterator[Figure]:
    """one event to 10,000 endpoints through kills, checked by the npm library standardwebhooks"""
    template = "{distinct:,} verified through {kills} kills; {repeats} sent again"
    with fresh(site, Publisher) as bench, verifying() as address:
        server, verifier = bench.server, Client(address)
        made = server.add_endpoints(CROWD, lambda n: {"url": f"{address.url}/to/e{n}", "account": "all"})
        secrets = {endpoint["name"]: [endpoint["secret"]] for endpoint in made}
        yield Figure("a fan-out", template, verified_fan_out(server, verifier, "first-1", secrets))

        rotated = server.call_each([("POST", f"/endpoints/{name}/rotate", None) for name in secrets])
        secrets = {name: [*old, new["secret"]] for (name, old), new in zip(secrets.items(), rotated)}
        result = verified_fan_out(server, verifier, "second-1", secrets)
        yield Figure("the same, during a rotation", template, result)
