"""The largest that each feature takes: alone, beside ten times less and more, and from many at once."""

import collections
import contextlib
import http.server
import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import TROUBLES, Failure, capped
from .capped import MIB, numbers
from .wire import wait_until

Json = dict[str, Any]
Call = tuple[str, object]  # such as "PUT /schedules/a", and its body

LARGE = MIB - 1000  # leaves room for the rest of a draft
SETTINGS = """
[server]
grace = 100ms

[supplier.hook]
contract = webhook
url = {url}

[supplier.shop]
url = {url}
paused = yes
callback_secret = env:SECRET
callback_auth = bearer
"""


class Receiver(http.server.BaseHTTPRequestHandler):
    """Takes a moment to answer, so that calls pile up."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.02)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


class Receivers(http.server.ThreadingHTTPServer):
    request_queue_size = 1024


class Scene:
    """A daemon, and the means to fill its store."""

    def __init__(self, daemon: capped.Daemon, url: str) -> None:
        self.daemon, self.url = daemon, url

    def send(self, call: Call) -> tuple[int, bytes, float]:
        """The status is that of the worst result in the reply."""
        method, path = call[0].split()
        status, reply, took = self.daemon.call(path, encoded(call[1]), method=method)
        if reply.startswith(b'{"results"'):
            status = max(result["status"] for result in json.loads(reply)["results"])
        return status, reply, took

    def ask(self, request: str, body: object = None) -> Any:
        status, reply, _ = self.send((request, body))
        if status >= 300:
            raise Failure(f"{request}: {status} {reply[:300]!r}")
        return json.loads(reply)

    def submit(self, count: int, **fields: object) -> list[str]:
        """Jobs, unless the fields say otherwise."""
        drafts = [task(**fields) for _ in range(count)]
        at_once = min(1000, 15 * MIB // len(json.dumps(drafts[0])))
        for first in range(0, count, at_once):
            self.ask("POST /batch", drafts[first:][:at_once])
        return [draft["id"] for draft in drafts]

    def reports(self, count: int, **fields: object) -> Call:
        """About new jobs that it has taken."""
        queue, jobs = name(), list[Json]()
        self.submit(count, queue=queue)
        while len(jobs) < count:
            jobs += self.ask(f"POST /queues/{queue}/take", {"max": 1000, "lease": "1h"})["jobs"]
        reports = [{"id": job["id"], "token": job["token"], "state": "Succeeded"} | fields for job in jobs]
        return f"POST /queues/{queue}/report", {"reports": reports}

    def parents(self, count: int, result_size: int = 1) -> list[str]:
        calls: list[Any] = [self.reports(min(10, count - first), result="x" * result_size)
                            for first in range(0, count, 10)]
        return [result["id"] for call in calls for result in self.ask(*call)["results"]]

    def endpoint(self, **fields: object) -> Call:
        return f"PUT /endpoints/{name()}", {"url": self.url} | fields

    def repeat(self, count: int, make: Callable[[], Call]) -> None:
        for _ in range(count):
            self.ask(*make())

    def count(self, query: str) -> int:
        return int(self.ask(f"GET /tasks?{query}&count=true&limit=1")["count"])

    def wait_for(self, count: int, query: str) -> None:
        wait_until(f"{count} tasks with {query}",
                   lambda: self.daemon.has_lost_a_worker() or self.count(query) >= count, pause=0.1)


@contextlib.contextmanager
def new_scene(program: Path) -> Iterator[Scene]:
    with Receivers(("127.0.0.1", 0), Receiver) as receivers:
        threading.Thread(target=receivers.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{receivers.server_port}/"
        try:
            with capped.running(program, settings=SETTINGS.format(url=url)) as daemon:
                yield Scene(daemon, url)
        finally:
            receivers.shutdown()


def encoded(body: object) -> bytes | None:
    return None if body is None else json.dumps(body, separators=(",", ":")).encode()


def name() -> str:
    return f"n{next(numbers)}"


def task(**fields: object) -> Json:
    return {"id": name()} | ({} if "kind" in fields else {"kind": "job", "queue": "q"}) | fields


def filled(parents: list[str]) -> Json:
    return {"kind": "deliver", "to": "hook", "after": parents, "payload": [""] * len(parents),
            "fill": {f"/{place}": parent for place, parent in enumerate(parents)}}


def chained(count: int, parents: int) -> list[Json]:
    ids = [name() for _ in range(count)]
    return [task(id=id, after=ids[max(0, place - parents):place]) for place, id in enumerate(ids)]


def schedule(payload: object, every: str = "1d") -> Call:
    job = {"kind": "job", "queue": "q", "payload": payload}
    return f"PUT /schedules/{name()}", {"every": every, "task": job}


def cancel(ids: list[str]) -> Call:
    return "POST /bulk", {"action": "cancel", "ids": ids}


# What is limited, its limit, and a request with so many.
EDGES: list[tuple[str, int, Callable[[Scene, int], Call]]] = [
    ("entries in after", 100, lambda s, n: ("POST /tasks", task(after=s.submit(n)))),
    ("entries in fill", 100, lambda s, n: ("POST /tasks", task(**filled(s.submit(n))))),
    ("drafts in an atomic chain", 1000, lambda s, n: ("POST /batch?atomic=true", chained(n, 1))),
    ("the same, each after 100", 1000, lambda s, n: ("POST /batch?atomic=true", chained(n, 100))),
    ("bytes in a schedule", LARGE, lambda s, n: schedule("x" * n)),
    ("places of the id in a schedule", 1000, lambda s, n: schedule(["{id}"] * n)),
    ("jobs in a take", 1000, lambda s, n: (f"POST /queues/{s.submit(n) and 'q'}/take", {"max": n})),
    ("reports in a request", 1000, lambda s, n: s.reports(n)),
    ("bytes in a result", MIB, lambda s, n: s.reports(1, result="x" * n)),
    ("bytes in progress", 1024, lambda s, n: s.reports(100, state="Running", progress="x" * (n - 2))),
    ("waits in a retry_schedule", 100, lambda s, n: ("POST /tasks", task(retry_schedule=["1s"] * n))),
    ("an endpoint's events", 100, lambda s, n: s.endpoint(events=[f"{i:0200}" for i in range(n)])),
    ("an endpoint's headers", 32, lambda s, n: s.endpoint(headers={f"h{i}": "x" * 200 for i in range(n)})),
    ("bytes in an event", LARGE, lambda s, n: ("POST /tasks", task(kind="event", type="t", payload="x" * n))),
    ("ids in a bulk action", 10_000, lambda s, n: cancel(s.submit(min(n, 10_000)) + ["x"] * (n - 10_000))),
    ("bytes in a callback", LARGE, lambda s, n: ("POST /callbacks/shop", {"order_id": "1", "more": "x" * n})),
]


def edges(program: Path) -> None:
    with new_scene(program) as scene:
        for what, limit, make in EDGES:
            replies = [scene.send(make(scene, count)) for count in (limit // 10, limit, limit * 10)]
            (_, _, tenth), (_, _, whole), (status, _, tenfold) = replies
            print(f"  {limit:,} {what}: {whole:.0f} ms; a tenth, {tenth:.0f} ms; "
                  f"tenfold, {status} in {tenfold:.0f} ms", flush=True)
            if replies[0][0] >= 300 or replies[1][0] >= 300 or status not in (400, 413):
                raise Failure(f"{what}: {[reply[:300] for _, reply, _ in replies]}")
        scene.daemon.report("afterwards")


# A story fills a store, and yields crowds: a name, calls that are made at once, and what must come of them.
Crowd = tuple[str, Sequence[Call], dict[str, int]]  # the last has the number of tasks for each filter


def flows(scene: Scene) -> Iterator[Crowd]:
    small, large = scene.parents(100, 10_000), scene.parents(50, LARGE)
    yield ("200 deliveries are filled with 1 MiB, and 16 would be with 50",
           [("POST /batch", [task(**filled(parents)) for parents in [small] * 200 + [large] * 16])],
           {"to=hook&state=Succeeded": 200, "to=hook&state=Failed": 16})
    scene.submit(4, after=large)
    scene.submit(32, after=large[:8])
    yield ("32 takes of jobs with 8 MiB of inputs, behind 4 with 50", [("POST /queues/q/take", {})] * 32,
           {"queue=q&state=Failed": 4})
    batch = [task(payload="x" * 16_000) for _ in range(1000)]
    yield "32 atomic batches of 16 MiB", [("POST /batch?atomic=true", batch)] * 32, {}


def large_jobs(scene: Scene) -> Iterator[Crowd]:
    ids = scene.submit(600, payload="x" * LARGE)
    reads = [(f"GET /tasks/{id}", None) for id in ids]
    yield "600 reads and 100 listings of jobs of 1 MiB", reads + [("GET /tasks?limit=1000", None)] * 100, {}
    takes = [("POST /queues/q/take", {"id": name(), "max": 1000, "lease": "1h"}) for _ in range(40)]
    yield "40 takes of 16 MiB", takes, {"state=Running": 600}
    failures = [{"id": job["id"], "token": job["token"], "state": "Failed"}
                for repeat in takes for job in scene.ask(*repeat)["jobs"]]
    yield ("one request reports on them all", [("POST /queues/q/report", {"reports": failures})],
           {"state=Failed": 600})
    plan = scene.ask("POST /bulk", {"action": "retry", "limit": 100})
    yield "a bulk retry of 100 of them", [(f"POST /bulk/{plan['id']}/start", {})], {"state=Queued": 100}
    yield "20 reports with 15 MiB of results", [scene.reports(15, result="x" * MIB) for _ in range(20)], {}


def ticks_and_callbacks(scene: Scene) -> Iterator[Crowd]:
    order = {"order_id": "1", "more": "x" * LARGE}
    scene.submit(1, kind="deliver", to="shop", order_id="1", payload=order)
    yield ("300 callbacks of 1 MiB, and 300 small ones about an order of 1 MiB",
           [("POST /callbacks/shop", body) for body in (order, {"order_id": "1"})] * 300, {})
    scene.repeat(100, lambda: schedule("x" * LARGE, every="3s"))
    yield ("32 lists of 100 schedules of 1 MiB, which tick", [("GET /schedules?limit=1000", None)] * 32,
           {"queue=q": 100})


def events(scene: Scene) -> Iterator[Crowd]:
    event: Json = {"kind": "event", "type": "t", "payload": "x" * LARGE}
    scene.repeat(600, lambda: scene.endpoint(events=["t", *(f"{i:0200}" for i in range(99))]))
    yield "32 lists of 600 endpoints of 20 KB", [("GET /endpoints?limit=1000", None)] * 32, {}
    yield ("an event of 1 MiB goes to them all", [("POST /tasks", task(**event))],
           {"kind=webhook&state=Succeeded": 600})
    gate = scene.submit(1)[0]
    for account in map(str, range(50)):
        scene.ask(*scene.endpoint(account=account))
        scene.submit(8, **event, account=account, after={gate: "finished"})
    yield ("400 such events are let go at once, to 50 endpoints", [(f"POST /tasks/{gate}/cancel", {})],
           {"kind=webhook&state=Succeeded": 1000})


STORIES = [flows, large_jobs, ticks_and_callbacks, events]


def bear(scene: Scene, what: str, calls: Sequence[Call], outcomes: dict[str, int]) -> None:
    """A worker that is short of room may answer 503, or hang up on a client that is slow."""
    bodies = {id(body): body for _, body in calls}
    contents = {key: encoded(body) for key, body in bodies.items()}  # once for all calls that share one

    def status_of(call: Call) -> str:
        method, path = call[0].split()
        try:
            return str(scene.daemon.call(path, contents[id(call[1])], method=method)[0])
        except TROUBLES:
            return "cut off"

    print(f"  {what}: ", end="", flush=True)
    scene.daemon.forget_peak()
    began = time.monotonic()
    with ThreadPoolExecutor(len(calls)) as pool:
        seen = collections.Counter(pool.map(status_of, calls))
    for query, count in outcomes.items():
        scene.wait_for(count, query)
    told = ", ".join(f"{count} x {status}" for status, count in sorted(seen.items()))
    print(f"{time.monotonic() - began:.1f} s, peak {scene.daemon.memory():.0f} MiB; {told}", flush=True)
    if not seen.keys() & {"200", "202"} or seen.keys() - {"200", "202", "503", "cut off"}:
        raise Failure(f"{what}: {told}")


def crowds(program: Path) -> None:
    for story in STORIES:
        with new_scene(program) as scene:
            for crowd in story(scene):
                bear(scene, *crowd)
