"""Each limit that refuses what passes it: a request at a tenth of it, at it, one past, and tenfold."""

import json
from collections.abc import Callable
from pathlib import Path

from . import Failure
from .capped import MIB
from .scene import Call, Json, Scene, encoded, event, filled, name, new_scene, schedule, task


def chained(count: int, parents: int) -> list[Json]:
    ids = [name() for _ in range(count)]
    return [task(id=id, after=ids[max(0, place - parents):place]) for place, id in enumerate(ids)]


def cancel(ids: list[str]) -> Call:
    return "POST /bulk", {"action": "cancel", "ids": ids}


def stuffed(size: int, call: Call) -> Call:
    """Grows the body to that size, at the word STUFFING or else with spaces."""
    body = encoded(call[1]) or b""
    before, word, after = body.partition(b"STUFFING")
    if word:
        return call[0], before.ljust(size - len(after), b"x") + after
    return call[0], body[:-1].ljust(size - 1) + body[-1:]


def cron_line(size: int) -> str:
    pairs, odd = divmod(size - len("1 * * * *"), 2)
    return "1," * pairs + "1" + "0" * odd + " * * * *"


def headers(size: int) -> Json:
    each, rest = divmod(size - len('{"a":"","b":"","c":""}'), 3)
    return {"a": "x" * each, "b": "x" * each, "c": "x" * (each + rest)}


def take(**fields: object) -> Call:
    return "POST /queues/q/take", fields


def full_take(scene: Scene, count: int) -> Call:
    scene.submit(min(count, 1000))
    return take(max=count)


def many_ids(scene: Scene, count: int) -> list[str]:
    """More than 10,000 are refused, so those need not exist."""
    return scene.submit(count) if count <= 10_000 else [name() for _ in range(count)]


# What is limited, its limit, and a request with so many.
EDGES: list[tuple[str, int, Callable[[Scene, int], Call]]] = [
    ("entries in after", 100, lambda s, n: ("POST /tasks", task(after=s.submit(n)))),
    ("entries in fill", 100, lambda s, n: ("POST /tasks", task(**filled((s.submit(100) * 10)[:n])))),
    ("drafts in an atomic chain", 1000, lambda s, n: ("POST /batch?atomic=true", chained(n, 1))),
    ("such drafts, each after 100", 1000, lambda s, n: ("POST /batch?atomic=true", chained(n, 100))),
    ("bytes in a sequence's name", 200, lambda s, n: ("POST /tasks", task(sequence="x" * n))),
    ("bytes in a cron line", 1000, lambda s, n: schedule(1, cron=cron_line(n))),
    ("bytes in a schedule", MIB, lambda s, n: stuffed(n, schedule("STUFFING"))),
    ("places of the id in a schedule", 1000, lambda s, n: schedule(["{id}"] * n)),
    ("bytes in a queue's name", 64, lambda s, n: ("POST /tasks", task(queue="x" * n))),
    ("bytes in a take", 16 << 10, lambda s, n: stuffed(n, take())),
    ("bytes in its worker", 200, lambda s, n: take(worker="x" * n)),
    ("bytes in its id", 200, lambda s, n: take(id="x" * n)),
    ("seconds in its lease", 3600, lambda s, n: take(lease=n)),
    ("jobs in a take", 1000, full_take),
    ("reports in a request", 1000, lambda s, n: s.reports(n)),
    ("bytes in such a request", 16 * MIB, lambda s, n: stuffed(n, s.reports(1))),
    ("bytes in a result", MIB, lambda s, n: s.reports(1, result="x" * n)),
    ("bytes in progress", 1024, lambda s, n: s.reports(100, state="Running", progress="x" * (n - 2))),
    ("levels in progress", 64,
     lambda s, n: s.reports(1, state="Running", progress=json.loads("[" * n + "]" * n))),
    ("waits in a retry_schedule", 100, lambda s, n: ("POST /tasks", task(retry_schedule=["1s"] * n))),
    ("bytes in an endpoint", 64 << 10, lambda s, n: stuffed(n, s.endpoint())),
    ("bytes in its name", 100, lambda s, n: (f"PUT /endpoints/{'x' * n}", {"url": s.url})),
    ("bytes in its url", 2000, lambda s, n: s.endpoint(url=s.url.ljust(n, "x"))),
    ("bytes in its account", 200, lambda s, n: s.endpoint(account="x" * n)),
    ("bytes in its secret", 200, lambda s, n: s.endpoint(secret="x" * n)),
    ("waits in its retry_schedule", 100, lambda s, n: s.endpoint(retry_schedule=["1s"] * n)),
    ("patterns in its events", 100, lambda s, n: s.endpoint(events=[f"{i:0200}" for i in range(n)])),
    ("bytes in a pattern", 200, lambda s, n: s.endpoint(events=["x" * n])),
    ("headers of its own", 32, lambda s, n: s.endpoint(headers={f"h{i}": "x" * 200 for i in range(n)})),
    ("bytes in one of them", 4096, lambda s, n: s.endpoint(headers={"h": "x" * n})),
    ("bytes in all of them", 8192, lambda s, n: s.endpoint(headers=headers(n))),
    ("separators in them", 400, lambda s, n: s.endpoint(headers={"h": "x," * (n - len('{"":""}')) + "x"})),
    ("bytes in an event", MIB, lambda s, n: stuffed(n, ("POST /tasks", event(0, payload="STUFFING")))),
    ("bytes in its type", 200, lambda s, n: ("POST /tasks", event(1, type="x" * n))),
    ("bytes in its account", 200, lambda s, n: ("POST /tasks", event(1, account="x" * n))),
    ("bytes in a bulk action", 4 * MIB, lambda s, n: stuffed(n, cancel(s.submit(1)))),
    ("ids in it", 10_000, lambda s, n: cancel(many_ids(s, n))),
    ("bytes in its note", 1024,
     lambda s, n: (f"POST /bulk/{s.ask(*cancel(s.submit(1)))['id']}/start", {"note": "x" * n})),
    ("bytes in a callback", MIB,
     lambda s, n: stuffed(n, ("POST /callbacks/shop", {"order_id": "1", "more": "STUFFING"}))),
]


def insist(scene: Scene, call: Call) -> tuple[int, bytes, float]:
    """On a busy machine, the store may take longer over the heaviest requests than the daemon allows it."""
    for _ in range(2):
        status, body, took = scene.send(call)
        if status != 503:
            return status, body, took
        print(f"  {call[0]} is repeated, after 503 in {took:.0f} ms", flush=True)
    return scene.send(call)


def edges(program: Path) -> None:
    wrong = []
    with new_scene(program) as scene:
        for what, limit, make in EDGES:
            replies = [insist(scene, make(scene, n)) for n in (limit // 10, limit, limit + 1, limit * 10)]
            statuses, bodies, (tenth, whole, _, tenfold) = zip(*replies)
            print(f"  {limit:,} {what}: {whole:.0f} ms; a tenth, {tenth:.0f} ms; one more, {statuses[2]}; "
                  f"tenfold, {statuses[3]} in {tenfold:.0f} ms", flush=True)
            if max(statuses[:2]) >= 300 or not set(statuses[2:]) <= {400, 413}:
                wrong.append(f"{what}: {[body[:200] for body in bodies]}")
        scene.daemon.report("afterwards")
    if wrong:
        raise Failure("; ".join(wrong))
