"""Each limit on what a store holds or a reply shows, with more than that in the store."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import Failure
from .capped import MIB
from .scene import LARGE, Call, Scene, filled, name, new_scene, task

# What is in the store, a call, what to take from its reply, and what that must be.
Hoard = tuple[str, Call, Callable[[Any], object], object]

ALL_SCHEDULES = """
INSERT INTO taskwell.schedule
SELECT copy.* FROM taskwell.schedule s, generate_series(2, 99999) n,
       jsonb_populate_record(s, jsonb_build_object('name', s.name || '-' || n)) copy;
UPDATE taskwell.schedule_count SET schedules = 99999"""


def size_of(member: str) -> Callable[[Any], int]:
    return lambda reply: len(reply[member])


def code_of(reply: Any) -> object:
    return reply.get("code")


def ending_of(shown: Any) -> object:
    return shown["error"]["code"] if shown["state"] == "Failed" else shown["state"]


def once_finished(scene: Scene, id: str, parent: str) -> Call:
    scene.wait_for(1, f"after={parent}&finished_since=2000-01-01T00:00:00Z")
    return f"GET /tasks/{id}", None


def results(scene: Scene) -> Iterator[Hoard]:
    for size, ending in (MIB, "Succeeded"), (MIB + 1, "invalid_task"):
        parents = scene.parents(1, size - len('""'))
        child = scene.submit(1, **filled(parents))[0]
        yield f"{size:,} bytes to fill in", once_finished(scene, child, parents[0]), ending_of, ending
    parents = scene.parents(8, MIB)
    child = scene.submit(1, queue="inputs", after=parents)[0]
    scene.ask("POST /queues/inputs/take", {})
    yield "inputs just past 8 MiB", once_finished(scene, child, parents[0]), ending_of, "invalid_task"
    scene.submit(40, queue="large", payload="x" * 1_000_000)
    take = "POST /queues/large/take", {"max": 40, "lease": "1h"}
    yield "a take from 40 jobs of 1 MB", take, size_of("jobs"), 16


def flows(scene: Scene) -> Iterator[Hoard]:
    root = scene.submit(1)[0]
    scene.submit(2000, after=[root])
    yield "a flow of 2,000", (f"GET /tasks/{root}/flow", None), size_of("tasks"), 200
    for _ in range(2):
        scene.ask("POST /batch", [task(sequence=f"s{number}") for number in range(1000)])
    yield "1,000 sequences that wait", ("GET /sequences", None), size_of("sequences"), 100


def queues(scene: Scene) -> Iterator[Hoard]:
    job = scene.ask(*scene.reports(1, state="Failed", message="x" * LARGE))["results"][0]["id"]
    yield ("a message of 1 MiB", (f"GET /tasks/{job}", None), lambda job: len(job["error"]["message"]), 4096)
    yield ("the same in its attempt", (f"GET /tasks/{job}", None),
           lambda job: len(job["attempts"][0]["message"]), 500)
    scene.repeat(1000, lambda: ("POST /queues/a/take", {"worker": name()}))
    yield "1,000 workers", ("GET /queues", None), lambda reply: len(reply["queues"][0]["workers"]), 100
    for _ in range(10):
        scene.ask("POST /batch", [task(queue=name()) for _ in range(1000)])
    yield "10,000 queues", ("GET /queues", None), size_of("queues"), 1000
    scene.repeat(1000, lambda: (f"POST /queues/{name()}/pause", {}))
    yield "a 1,001st paused queue", ("POST /queues/a/pause", {}), code_of, "too_many"


def bulk_actions(scene: Scene) -> Iterator[Hoard]:
    plan = "POST /bulk", {"action": "cancel", "ids": scene.submit(1)}
    first, second = (f"GET /bulk/{scene.ask(*plan)['id']}" for _ in range(2))
    scene.repeat(99, lambda: plan)
    yield "the 100th latest plan", (second, None), lambda action: action.get("state"), "planned"
    yield "the 101st", (first, None), code_of, "not_found"
    scene.repeat(200, lambda: (f"POST /bulk/{scene.ask(*plan)['id']}/start", {}))
    yield "200 bulk actions", ("GET /bulk", None), size_of("actions"), 100
    scene.submit(60_000)
    yield "a count of 70,000", ("GET /tasks?count=true", None), lambda page: page["count"], 10_000
    yield ("a bulk action on them", ("POST /bulk", {"action": "cancel"}),
           lambda plan: (plan["total"], bool(plan["next"])), (50_000, True))


def schedules(scene: Scene) -> Iterator[Hoard]:
    yearly = {"every": "365d", "task": {"text": "x"}}
    scene.ask("PUT /schedules/a", yearly)
    scene.daemon.sql(ALL_SCHEDULES)
    scene.ask("PUT /schedules/b", yearly)
    yield "100,000 schedules", ("GET /schedules?limit=1000", None), size_of("schedules"), 1000
    yield "one more", ("PUT /schedules/c", yearly), code_of, "too_many"


def hoards(program: Path) -> None:
    wrong = []
    with new_scene(program) as scene:
        for story in results, flows, queues, bulk_actions, schedules:
            for what, call, read, expected in story(scene):
                status, reply, took = scene.send(call)
                seen = read(json.loads(reply)) if status < 500 else status
                print(f"  {what}: {seen} in {took:.0f} ms", flush=True)
                if seen != expected:
                    wrong.append(f"{what}: {reply[:200]!r}")
        scene.daemon.report("afterwards")
    if wrong:
        raise Failure("; ".join(wrong))
