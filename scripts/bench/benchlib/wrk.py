"""Makes load with wrk. load.lua explains the modes."""

import json
import signal
import subprocess
import uuid
from dataclasses import dataclass

from . import BENCH, Failure
from .wire import Address


@dataclass(frozen=True)
class Load:
    mode: str
    seconds: int
    connections: int
    limit: int = 0
    size: int = 0
    priority: int = 0
    sequences: int = 0
    reconnects: bool = False  # for every request


@dataclass(frozen=True)
class Replies:
    ok: int
    errors: int
    seconds: float
    p50_ms: float
    p99_ms: float


def new_prefix() -> str:
    return uuid.uuid4().hex[:8]


def apply(load: Load, address: Address, path: str, prefix: str) -> Replies:
    headers = address.headers | ({"Connection": "close"} if load.reconnects else {})
    argv = ["wrk", "-t1", f"-c{load.connections}", f"-d{load.seconds}s", "--timeout=30s"]
    argv += [f"-s{BENCH}/load.lua", *(f"-H{name}: {value}" for name, value in headers.items()), address.url]
    argv += ["--", load.mode, prefix, path, str(load.limit), str(load.size), str(load.priority)]
    argv += [str(load.sequences)]
    line = ""
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as wrk:
        try:
            for line in wrk.stdout or ():
                if line.startswith("limit reached"):
                    wrk.send_signal(signal.SIGINT)  # or it would sleep out its time
        except BaseException:
            wrk.kill()
            raise
    if wrk.returncode != 0:
        raise Failure(f"wrk failed: {line.strip()}")
    replies = Replies(**json.loads(line))
    if replies.ok == 0 or replies.ok + replies.errors < load.limit:
        raise Failure(f"only {replies.ok} good replies and {replies.errors} errors in {load.seconds} s")
    return replies
