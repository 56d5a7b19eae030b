"""The sizes and lengths of workloads. Each field is a flag."""

import argparse
import dataclasses
import os
from pathlib import Path

from . import PROGRAM

HELP = {
    "trials": "how often to take each figure; the median trial is reported",
    "seconds": "length of the load in a trial",
    "warmup": "seconds of untimed load first",
    "connections": "clients at once",
    "samples": "tasks in a latency trial",
    "backlog": "tasks to drain, or in the client's file; batch, sql and cancel use a part of that",
    "timeout": "seconds allowed to submit or finish a fixed number of tasks",
    "supplier_ms": "how long the sink takes to answer an order",
    "db_ms": "the round trip to PostgreSQL, which a relay adds for the servers and for pgbench",
    "pad": "random letters that wrk adds to the payload of each delivery",
    "waiters": "polls: long polls at once",
    "tasks": "memory: tasks to watch it over. listing, console: tasks in the store",
    "queued": "paused, blocked: tasks that wait",
    "finished": "history, migration: tasks in the store",
    "lanes": "lanes: lanes that each hold a task for tomorrow",
    "endpoints": "events, endpoints: endpoints in the store",
    "hold": "snapshot: seconds of load with the snapshot open",
}


@dataclasses.dataclass
class Options:
    program: Path = PROGRAM
    packages: Path = Path()  # where the peers are installed
    trials: int = 1
    seconds: int = 3
    warmup: int = 1
    connections: int = 64
    samples: int = 150
    backlog: int = 100_000
    timeout: int = 300
    supplier_ms: int = 0
    db_ms: int = 0
    pad: int = 0
    waiters: int = 5000
    tasks: int = 1_000_000
    queued: int = 1_000_000
    finished: int = 10_000_000
    lanes: int = 100_000
    endpoints: int = 100_000
    hold: int = 600


def natural(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def executable(text: str) -> Path:
    if not os.access(text, os.X_OK):
        raise argparse.ArgumentTypeError(f'there is no program "{text}"; run make first')
    return Path(text).resolve()


def add_flags(parser: argparse.ArgumentParser, defaults: Options, *names: str) -> None:
    parser.add_argument("--program", type=executable, default=str(defaults.program), help="taskwell itself")
    for name in names:
        default = getattr(defaults, name)
        flag, meaning = f"--{name.replace('_', '-')}", f"{HELP[name]} ({default:,})"
        number = positive if default else natural
        parser.add_argument(flag, type=number, default=default, metavar="N", help=meaning)


def from_flags(flags: argparse.Namespace) -> Options:
    return Options(**{name: value for name, value in vars(flags).items() if name in {"program", *HELP}})
