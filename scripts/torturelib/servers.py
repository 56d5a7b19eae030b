"""Child processes that listen on loopback: daemons, suppliers, and what PostgreSQL shares with them."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from .settings import ENVIRONMENT, Settings
from .wire import Connection

PATIENCE = 300  # a large store takes minutes to load, and nothing starts meanwhile

reservations: list[socket.socket] = []


def reserve_port() -> int:
    """Stays bound, so that nothing else gets the port while its server is down."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    reservations.append(reservation)
    return int(reservation.getsockname()[1])


async def within(seconds: float, condition: Callable[[], Awaitable[bool]]) -> bool:
    deadline = time.monotonic() + seconds
    while not await condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.05)
    return True


def send(number: signal.Signals, *pids: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Server:
    """A child process that can be started again."""

    last_signal = signal.SIGKILL

    def __init__(self, home: Path) -> None:
        self.home = home
        self.output = home.with_suffix(".out")
        self.port = reserve_port()
        self.argv: list[str] = []
        self.process: subprocess.Popen[bytes] | None = None
        self.busy = asyncio.Lock()  # held by the fault that is working on it
        home.mkdir(exist_ok=True)

    async def is_ready(self) -> bool:
        raise NotImplementedError

    async def answers(self, path: str) -> int:
        with contextlib.closing(Connection(self.port)) as connection:
            return (await connection.get(path)).status

    def is_alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def pids(self) -> list[int]:
        """Its own first, then its children's."""
        if not self.process or not self.is_alive():
            return []
        pid = self.process.pid
        return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]

    async def start(self) -> None:
        """Tries again while the start fails, as a service manager would."""

        async def is_up() -> bool:
            if not self.is_alive():
                with open(self.output, "ab") as output:
                    self.process = subprocess.Popen(
                        self.argv,
                        cwd="/",
                        env=ENVIRONMENT,
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                        start_new_session=True,
                    )
            return await self.is_ready()

        if not await within(PATIENCE, is_up):
            raise RuntimeError(f"{self.home.name} did not start; see {self.output}")

    async def end(self, number: signal.Signals) -> int | None:
        """Returns its exit status, or None if it would not end."""

        async def has_ended() -> bool:
            return not self.is_alive()

        assert self.process
        self.process.send_signal(number)
        await within(30, has_ended)
        return self.process.returncode

    def close(self) -> None:
        if self.process:
            send(signal.SIGCONT, *self.pids())
            self.process.send_signal(self.last_signal)
            self.process.wait()


class Stub(Server):
    def __init__(self, home: Path, program: Path, *flags: str) -> None:
        super().__init__(home)
        self.url = f"http://127.0.0.1:{self.port}"
        self.ledger = home / "ledger"
        self.argv = [str(program), "--listen", f"127.0.0.1:{self.port}", "--ledger", str(self.ledger), *flags]

    async def is_ready(self) -> bool:
        return await self.answers("/orders/by-key/none") > 0

    async def post(self, path: str, body: str = "") -> None:
        with contextlib.closing(Connection(self.port)) as connection:
            reply = await connection.post(path, body)
        assert reply.status < 400, reply


class Daemon(Server):
    def __init__(self, home: Path, program: Path, **values: object) -> None:
        super().__init__(home)
        self.log = home / "log"
        self.settings = Settings(home.with_suffix(".ini"), values | {"port": self.port, "home": home})
        self.program = program
        self.argv = self.command("start", "--foreground")

    def command(self, *words: str) -> list[str]:
        return [str(self.program), *words, "--config", str(self.settings.path)]

    async def control(self, *words: str) -> subprocess.CompletedProcess[str]:
        return await asyncio.to_thread(
            subprocess.run, self.command(*words), env=ENVIRONMENT, capture_output=True, text=True
        )

    def workers(self) -> list[int]:
        """The master's other children, which spawn commands, have a name of their own."""
        workers = []
        for pid in self.pids()[1:]:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{pid}/comm").read_text() == "taskwell\n":
                    workers.append(pid)
        return workers

    async def is_ready(self) -> bool:
        """One worker may answer while the start can still fail, so the master is asked too."""
        if await self.answers("/healthz") != 200:
            return False
        return "url:" in (await self.control("status")).stdout
