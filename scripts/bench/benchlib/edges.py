"""Each limit that refuses what passes it: a request at a tenth of it, at it, and at ten times it."""

import json
from collections.abc import Callable
from pathlib import Path

from . import Failure
from .capped import MIB
from .scene import LARGE, Call, Json, Scene, filled, name, new_scene, schedule, task


def chained(count: int, parents: int) -> list[Json]:
    ids = [name() for _ in range(count)]
    return [task(id=id, after=ids[max(0, place - parents):place]) for place, id in enumerate(ids)]


def cancel(ids: list[str]) -> Call:
    return "POST /bulk", {"action": "cancel", "ids": ids}


# What is limited, its limit, and a request with so many.
EDGES: list[tuple[str, int, Callable[[Scene, int], Call]]] = [
    ("entries in after", 100, lambda s, n: ("POST /tasks", task(after=s.submit(n)))),
    ("entries in fill", 100, lambda s, n: ("POST /tasks", task(**filled(s.submit(n))))),
    ("drafts in an atomic chain", 1000, lambda s, n: ("POST /batch?atomic=true", chained(n, 1))),
    ("the same, each after 100", 1000, lambda s, n: ("POST /batch?atomic=true", chained(n, 100))),
    ("bytes in a sequence's name", 200, lambda s, n: ("POST /tasks", task(sequence="x" * n))),
    ("bytes in a cron line", 1000, lambda s, n: schedule(1, cron="1," * (n // 2 - 5) + "10 * * * *")),
    ("bytes in a schedule", LARGE, lambda s, n: schedule("x" * n)),
    ("places of the id in a schedule", 1000, lambda s, n: schedule(["{id}"] * n)),
    ("bytes in a queue's name", 64, lambda s, n: ("POST /tasks", task(queue="x" * n))),
    ("bytes in a worker and a take's id", 200,
     lambda s, n: ("POST /queues/q/take", {"worker": "x" * n, "id": "x" * n})),
    ("seconds in a lease", 3600, lambda s, n: ("POST /queues/q/take", {"lease": n})),
    ("jobs in a take", 1000, lambda s, n: (f"POST /queues/{s.submit(n) and 'q'}/take", {"max": n})),
    ("reports in a request", 1000, lambda s, n: s.reports(n)),
    ("bytes in a result", MIB, lambda s, n: s.reports(1, result="x" * n)),
    ("bytes in progress", 1024, lambda s, n: s.reports(100, state="Running", progress="x" * (n - 2))),
    ("levels in progress", 64,
     lambda s, n: s.reports(1, state="Running", progress=json.loads("[" * n + "]" * n))),
    ("waits in a retry_schedule", 100, lambda s, n: ("POST /tasks", task(retry_schedule=["1s"] * n))),
    ("bytes in an endpoint's name", 100, lambda s, n: (f"PUT /endpoints/{'x' * n}", {"url": s.url})),
    ("bytes in its url", 2000, lambda s, n: s.endpoint(url=s.url.ljust(n, "x"))),
    ("bytes in its account and secret", 200, lambda s, n: s.endpoint(account="x" * n, secret="x" * n)),
    ("bytes in its header", 4096, lambda s, n: s.endpoint(headers={"h": "x" * n})),
    ("waits in its retry_schedule", 100, lambda s, n: s.endpoint(retry_schedule=["1s"] * n)),
    ("patterns in its events", 100, lambda s, n: s.endpoint(events=[f"{i:0200}" for i in range(n)])),
    ("headers of its own", 32, lambda s, n: s.endpoint(headers={f"h{i}": "x" * 200 for i in range(n)})),
    ("bytes in an event", LARGE, lambda s, n: ("POST /tasks", task(kind="event", type="t", payload="x" * n))),
    ("bytes in its type and account", 200,
     lambda s, n: ("POST /tasks", task(kind="event", type="x" * n, account="x" * n))),
    ("bytes in a bulk action's note", 1024,
     lambda s, n: (f"POST /bulk/{s.ask(*cancel(s.submit(1)))['id']}/start", {"note": "x" * n})),
    ("ids in a bulk action", 10_000, lambda s, n: cancel(s.submit(min(n, 10_000)) + ["x"] * (n - 10_000))),
    ("bytes in a callback", LARGE, lambda s, n: ("POST /callbacks/shop", {"order_id": "1", "more": "x" * n})),
]


def edges(program: Path) -> None:
    wrong = []
    with new_scene(program) as scene:
        for what, limit, make in EDGES:
            replies = [scene.send(make(scene, count)) for count in (limit // 10, limit, limit * 10)]
            (_, _, tenth), (_, _, whole), (status, _, tenfold) = replies
            print(f"  {limit:,} {what}: {whole:.0f} ms; a tenth, {tenth:.0f} ms; "
                  f"tenfold, {status} in {tenfold:.0f} ms", flush=True)
            if replies[0][0] >= 300 or replies[1][0] >= 300 or status not in (400, 413):
                wrong.append(f"{what}: {[reply[:200] for _, reply, _ in replies]}")
        scene.daemon.report("afterwards")
    if wrong:
        raise Failure("; ".join(wrong))
