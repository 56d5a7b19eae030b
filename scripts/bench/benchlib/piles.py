"""Each limit on deliveries under way, while the receivers of large events withhold their answers."""

import time
from pathlib import Path

from . import Failure
from .scene import ALL_CALLS, LARGE, SMALL, Receivers, Scene, event, name, new_scene

# What piles up, the endpoints, the events to each, their size, and how many calls must then be under way.
PILES = [
    ("160 events to one endpoint", 1, 160, SMALL + 1, range(16, 17)),
    ("an event of 64 KiB to 700 endpoints", 700, 1, SMALL + 1, range(ALL_CALLS, ALL_CALLS + 1)),
    ("an event of 1 MiB to 100 endpoints", 100, 1, LARGE, range(100, 101)),
    ("an event of 1 MiB to 1,280 endpoints", 1280, 1, LARGE, range(120, 131)),
]


def most_under_way(scene: Scene, query: str, least: int) -> int:
    """Once that many are, it watches for two seconds whether more follow."""
    scene.wait_for(least, query)
    most = least
    for _ in range(10):
        time.sleep(0.2)
        most = max(most, scene.count(query))
    return most


def pass_by(scene: Scene) -> None:
    account = name()
    scene.ask(*scene.endpoint(account=account))
    scene.ask("POST /tasks", event(100, account=account))
    scene.wait_for(1, f"kind=webhook&account={account}&state=Succeeded")


def pile_up(scene: Scene, what: str, endpoints: int, events: int, size: int, allowed: range) -> None:
    account = name()
    deliveries = f"kind=webhook&account={account}"
    drafts = [event(size, account=account) for _ in range(events)]
    scene.repeat(endpoints, lambda: scene.endpoint(account=account))
    scene.daemon.forget_peak()
    with Receivers.hold:
        scene.ask("POST /batch", drafts)
        most = most_under_way(scene, f"{deliveries}&state=Running", allowed.start)
        print(f"  {what}: {most} calls at once, ", end="", flush=True)
        if most < ALL_CALLS:
            pass_by(scene)
    scene.wait_for(endpoints * events, f"{deliveries}&state=Succeeded")
    print(f"peak {scene.daemon.memory():.0f} MiB", flush=True)
    if most not in allowed:
        raise Failure(f"{what}: more than {allowed[-1]} calls at once")


def piles(program: Path) -> None:
    with new_scene(program) as scene:
        for pile in PILES:
            pile_up(scene, *pile)
