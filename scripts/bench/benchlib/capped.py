"""A throwaway daemon on loopback, whose workers may have only so much memory."""

import contextlib
import http.client
import itertools
import json
import re
import shlex
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from . import Failure
from . import daemon as taskwell
from . import usage
from .processes import output_of, scratch_folder
from .wire import Address, Client, wait_until

MIB = 1 << 20
MEMORY_CAP = 512 * MIB
SECRET = "a-secret-of-the-bench"  # for settings, as env:SECRET; every call bears it
numbers = itertools.count()


def draft(size: int = 40, more: bytes = b"") -> bytes:
    start = b'{"id":"t%d",%s"text":"' % (next(numbers), more)
    return start + b"x" * max(1, size - len(start) - 2) + b'"}'


def memory_of(pid: int) -> float:
    """At its peak, in MiB."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


class Daemon:
    def __init__(self, port: int, status_command: list[str]) -> None:
        self.port, self.status_command = port, status_command
        self.sockets: list[socket.socket] = []
        self.workers = self.worker_pids()

    def call(
        self, path: str, body: bytes | None = None, padding: int = 0, method: str = "POST"
    ) -> tuple[int, bytes, float]:
        """One request on a new connection: its status, body and milliseconds."""
        began, headers = time.perf_counter(), {"Padding": "x" * padding, "Authorization": f"Bearer {SECRET}"}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as client:
            client.request("GET" if body is None else method, path, body, headers)
            reply = client.getresponse()
            return reply.status, reply.read(), (time.perf_counter() - began) * 1000

    def sql(self, statement: str) -> None:
        psql = re.findall(r"(?m)^store: *(.*)", output_of(self.status_command))[0]
        output_of([*shlex.split(psql), "-vON_ERROR_STOP=1", f"--command={statement}"])

    def connect(self, count: int, first_bytes: bytes = b"") -> list[socket.socket]:
        for _ in range(count):
            self.sockets.append(socket.create_connection(("127.0.0.1", self.port), timeout=40))
            with contextlib.suppress(OSError):
                self.sockets[-1].sendall(first_bytes)
        return self.sockets[-count:]

    def hang_up(self) -> None:
        while self.sockets:
            self.sockets.pop().close()

    def worker_pids(self) -> list[int]:
        return sorted(worker["pid"] for worker in json.loads(self.call("/status")[1])["workers"])

    def has_lost_a_worker(self) -> bool:
        return self.worker_pids() != self.workers

    def proc(self, name: str) -> Path:
        return Path(f"/proc/{self.workers[0]}/{name}")

    def memory(self) -> float:
        return memory_of(self.workers[0])

    def forget_peak(self) -> None:
        self.proc("clear_refs").write_text("5")

    def descriptors(self) -> int:
        return len(list(self.proc("fd").iterdir()))

    def accepted(self) -> int:
        return int(re.findall(rb'status="202"} (\d+)', self.call("/metrics")[1])[0])

    def report(self, what: str, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Watches the worker for two seconds, while a good client submits ten tasks a second."""
        began, used, times = time.monotonic(), usage.cpu_seconds(self.workers[:1]), []
        for _ in range(20):
            meanwhile()
            status, body, took = self.call("/tasks", draft())
            if status != 202:
                raise Failure(f"a good submit got {body!r}")
            times.append(took)
            time.sleep(0.1)
        share = (usage.cpu_seconds(self.workers[:1]) - used) / (time.monotonic() - began)
        print(f"  {what}: peak {self.memory():.0f} MiB, CPU {share:.0%}, {self.descriptors()} descriptors; "
              f"a good submit takes {statistics.median(times):.1f} ms, at worst {max(times):.0f} ms")


@contextlib.contextmanager
def running(program: Path, workers: int = 1, settings: str = "") -> Iterator[Daemon]:
    address = Address()
    with scratch_folder() as home, contextlib.ExitStack() as stack:
        (home / "taskwell.ini").write_text(settings)
        flags = ["--ephemeral", f"--workers={workers}", f"--config={home}/taskwell.ini"]
        stack.enter_context(taskwell.running(home, address, *flags, program=program, env={"SECRET": SECRET}))
        wait_until("the workers", lambda: len(Client(address).call("GET", "/status")["workers"]) == workers)
        daemon = Daemon(address.port, [str(program), "status", f"--state-dir={home}/state"])
        for pid in daemon.workers:
            restrict(pid, f"--as={MEMORY_CAP}")
        try:
            yield daemon
        finally:
            daemon.hang_up()
            if daemon.has_lost_a_worker():
                raise Failure("a worker died")


def restrict(pid: int, limit: str) -> None:
    """Under root the workers are another user, and only that user may lower their limits in a container."""
    ids = re.findall(r"[UG]id:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    subprocess.run(["prlimit", f"--pid={pid}", limit], user=int(ids[0]), group=int(ids[1]), check=True)
