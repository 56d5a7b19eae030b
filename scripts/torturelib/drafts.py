"""The tasks that clients submit. A task's number and the seed decide its draft; its id is its order id."""

import json
import random

ID_PREFIX = "task-"
TENANTS = ("shop", "kiosk")
ORDER_SUPPLIERS = ("remembers", "unaskable", "forgets", "silent")
LANES = {
    "echo": 480,
    "fail": 40,
    "wait": 100,
    "deliver/remembers": 90,
    "deliver/unaskable": 50,
    "deliver/forgets": 180,
    "deliver/silent": 55,
    "command/once": 4,
    "command/again": 1,
}
LOTS = [lane for lane, weight in LANES.items() for _ in range(weight)]


def id_of(number: int) -> str:
    return f"{ID_PREFIX}{number}"


def number_of(task_id: str) -> int:
    """Also of an id that the daemon derived."""
    return int(task_id[len(ID_PREFIX) :].partition("~")[0])


def tenant_of(number: int) -> str:
    return TENANTS[number % 4 == 0]


def draft_of(seed: int, number: int) -> str:
    dice = random.Random(seed << 32 | number)
    task_id = id_of(number)
    kind, _, target = dice.choice(LOTS).partition("/")
    draft: dict[str, object] = {"id": task_id, "kind": kind, "text": "as first submitted"}

    if kind == "wait":
        draft["for"] = f"{dice.choice((1, 10, 30, 300))}ms"
    elif kind == "deliver":
        draft |= {"to": target, "order_id": task_id, "payload": {"order_id": task_id}}
    elif kind == "command":
        draft["command"] = target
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
