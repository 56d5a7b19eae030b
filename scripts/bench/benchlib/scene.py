"""A capped daemon with a receiver of webhooks, and the means to fill its store."""

import contextlib
import http.server
import json
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import Failure, capped
from .capped import MIB, numbers
from .wire import wait_until

Json = dict[str, Any]
Call = tuple[str, object]  # such as "PUT /schedules/a", and its body

SMALL = 64 << 10  # an event up to this size counts against no budget
LARGE = MIB - 1000  # leaves room for the rest of a draft
ALL_CALLS = 600  # more of 1 MiB than fit under the cap, so that only the budget can save a worker
SETTINGS = """
[server]
grace = 100ms
max_endpoint_calls = {calls}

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
    server: "Receivers"

    def do_POST(self) -> None:
        with contextlib.suppress(ConnectionError):
            if len(self.rfile.read(int(self.headers["Content-Length"]))) > SMALL:
                with self.server.hold:
                    pass
            time.sleep(0.02)  # so that calls pile up
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


class Receivers(http.server.ThreadingHTTPServer):
    request_queue_size = 1024
    hold = threading.Lock()  # whoever has it keeps calls above SMALL from being answered


class Scene:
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
        def once(_: int) -> None:
            self.ask(*make())

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(once, range(count)))

    def count(self, query: str) -> int:
        return int(self.ask(f"GET /tasks?{query}&count=true&limit=1")["count"])

    def wait_for(self, count: int, query: str) -> None:
        wait_until(f"{count} tasks with {query}",
                   lambda: self.daemon.has_lost_a_worker() or self.count(query) >= count, 0.1, seconds=120)
        if self.daemon.has_lost_a_worker():
            raise Failure("a worker died")


@contextlib.contextmanager
def new_scene(program: Path) -> Iterator[Scene]:
    with Receivers(("127.0.0.1", 0), Receiver) as receivers:
        threading.Thread(target=receivers.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{receivers.server_port}/"
        try:
            with capped.running(program, settings=SETTINGS.format(url=url, calls=ALL_CALLS)) as daemon:
                yield Scene(daemon, url)
        finally:
            receivers.shutdown()


def encoded(body: object) -> bytes | None:
    if body is None or isinstance(body, bytes):
        return body
    return json.dumps(body, separators=(",", ":")).encode()


def name() -> str:
    return f"n{next(numbers)}"


def task(**fields: object) -> Json:
    return {"id": name()} | ({} if "kind" in fields else {"kind": "job", "queue": "q"}) | fields


def event(size: int, **fields: object) -> Json:
    return task(kind="event", type="t", payload="x" * size) | fields


def filled(parents: list[str]) -> Json:
    return {"kind": "deliver", "to": "hook", "after": sorted(set(parents)), "payload": [""] * len(parents),
            "fill": {f"/{place}": parent for place, parent in enumerate(parents)}}


def schedule(payload: object, **timing: str) -> Call:
    job = {"kind": "job", "queue": "q", "payload": payload}
    return f"PUT /schedules/{name()}", (timing or {"every": "1d"}) | {"task": job}
