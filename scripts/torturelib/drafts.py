"""The tasks that clients submit. A task's number and the seed decide its draft; its id is its order id."""

import json
import random
import re
from datetime import datetime

ID_PREFIX = "task-"
TENANTS = ("shop", "kiosk")
ORDER_SUPPLIERS = ("remembers", "unaskable", "forgets", "silent")
CALLER = "calls"  # the supplier that calls back
QUEUES = ("once", "again")  # the jobs of the second are idempotent
LANES = {
    "echo": 480,
    "fail": 40,
    "wait": 100,
    "deliver/remembers": 90,
    "deliver/unaskable": 50,
    "deliver/forgets": 180,
    "deliver/silent": 55,
    "deliver/calls": 60,
    "command/once": 4,
    "command/again": 1,
    "job/once": 20,
    "job/again": 20,
}
LOTS = [lane for lane, weight in LANES.items() for _ in range(weight)]


def id_of(number: int) -> str:
    return f"{ID_PREFIX}{number}"


def number_of(task_id: str) -> int:
    """Also of an id that the daemon derived."""
    return int(task_id[len(ID_PREFIX) :].partition("~")[0])


def tenant_of(number: int) -> str:
    return TENANTS[number % 4 == 0]


def first_try(task_id: str) -> str:
    """The id of a task that was retried, and so the order id of its retry."""
    return task_id.removesuffix("~retry")


def is_declined(order_id: str) -> bool:
    """By the supplier that calls back, after it has acknowledged the order."""
    return number_of(order_id) % 7 == 0


def tick_of(task_id: str) -> float:
    """The time in the id of a schedule's task, else 0."""
    stamp = task_id.endswith("Z") and re.search(r"~(\d{8}T\d{6}Z)$", task_id)
    return datetime.fromisoformat(stamp[1]).timestamp() if stamp else 0


def plain_draft(task_id: str, lane: str, dice: random.Random) -> dict[str, object]:
    kind, _, target = lane.partition("/")
    draft: dict[str, object] = {"id": task_id, "kind": kind, "text": "as first submitted"}
    if kind == "wait":
        draft["for"] = f"{dice.choice((1, 10, 30, 300))}ms"
    elif kind == "deliver":
        draft |= {"to": target, "order_id": task_id, "payload": {"order_id": task_id}}
    elif kind == "command":
        draft["command"] = target
    elif kind == "job":
        draft |= {"queue": target, "payload": draft.pop("text")}
    if lane == "job/again":
        draft |= {"idempotent": True, "retry_schedule": ["100ms"] * 20}
    return draft


def draft_of(seed: int, number: int) -> str:
    dice = random.Random(seed << 32 | number)
    draft = plain_draft(id_of(number), dice.choice(LOTS), dice)
    if dice.random() < 0.05:
        draft |= {"delay": f"{dice.randrange(500)}ms", "priority": dice.randrange(-2, 3)}
    if dice.random() < 0.01:
        draft["notify"] = "hook"
    return json.dumps(draft)


def targets_of(draft: str) -> list[str]:
    """The suppliers and commands that it names."""
    return [name for field, name in json.loads(draft).items() if field in ("to", "command", "notify")]


def altered(draft: str) -> str:
    return draft.replace("as first submitted", "changed")
