"""The largest that each feature takes, from many clients at once."""

import collections
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import TROUBLES, Failure
from .capped import MIB
from .scene import LARGE, Call, Scene, encoded, event, filled, name, new_scene, schedule, task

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
    scene.repeat(600, lambda: scene.endpoint(events=["t", *(f"{i:0200}" for i in range(99))]))
    yield "32 lists of 600 endpoints of 20 KB", [("GET /endpoints?limit=1000", None)] * 32, {}
    gate = scene.submit(1)[0]
    for account in map(str, range(50)):
        scene.ask(f"PUT /endpoints/{account}", {"url": scene.url, "account": account})
        scene.ask("POST /batch", [event(LARGE, account=account, after={gate: "finished"}) for _ in range(8)])
    yield ("400 events of 1 MiB are let go at once, to 50 endpoints", [(f"POST /tasks/{gate}/cancel", {})],
           {"kind=webhook&state=Succeeded": 400})
    replays = [(f"POST /endpoints/{account}/replay", {"id": name(), "all": True}) for account in range(20)]
    yield "20 replays of 8 such events", replays, {"kind=webhook&state=Succeeded": 560}
    gate = scene.submit(1)[0]
    scene.submit(2560, kind="event", type="t", account="0", after={gate: "finished"})
    yield ("2,560 small events are let go at once", [(f"POST /tasks/{gate}/cancel", {})],
           {"kind=webhook&state=Succeeded": 3120})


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
