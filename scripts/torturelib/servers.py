"""The processes under test and their settings: PostgreSQL, two daemons and two suppliers, all on loopback."""

import asyncio
import contextlib
import os
import pwd
import signal
import socket
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from .proxy import Proxy
from .wire import TOKEN, Connection

MAX_ACTIVE = 16

SUPPLIER_TIMES = """connect_timeout = 300ms
read_timeout = 500ms
window = 2s
retry_schedule = 100ms, 300ms, 1s, 2s, 3s"""

# `settle` is longer than any freeze: a worker frozen in the instant before it writes sends that much late.
SETTINGS = """[server]
listen = 127.0.0.1:{port}
db_url = {db_url}
state_dir = {home}
log_file = {home}/log
lease = 1s
db_timeout = 2s
grace = 500ms

[tenant.shop]
token = env:SHOP_TOKEN
suppliers = *
commands = *
admin = yes

[supplier.remembers]
url = {careful}/orders
query_url = {careful}/orders/by-key/{{key}}
key_retention = forever
{times}

[supplier.unaskable]
url = {careful}/orders
key_retention = forever
{times}

[supplier.forgets]
url = {careless}/orders
query_url = {careless}/orders/by-key/{{key}}
settle = 4s
{times}

[supplier.silent]
url = {careless}/orders
{times}

[supplier.hook]
contract = webhook
url = {careful}/webhook
{times}

[command.once]
argv = {folder}/command

[command.again]
argv = {folder}/command
idempotent = yes
"""

# The daemon must override synchronous_commit, or a crash loses what it acknowledged.
POSTGRES_SETTINGS = (
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "synchronous_commit=off",
    "wal_writer_delay=10s",
    "checkpoint_timeout=30s",
    "shared_buffers=256MB",
    "authentication_timeout=3s",  # even a crash waits this long for a client that is frozen while it connects
)


class SqlError(Exception):
    pass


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
        await asyncio.sleep(0.1)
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
        home.mkdir()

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
                        env=os.environ | {"SHOP_TOKEN": TOKEN},
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                        start_new_session=True,
                    )
            return await self.is_ready()

        if not await within(60, is_up):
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


class Postgres(Server):
    last_signal = signal.SIGQUIT

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.bin = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
        become = []
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(home, user.pw_uid, user.pw_gid)
            become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        initdb = [
            f"{self.bin}/initdb",
            "--no-sync",
            "--no-locale",
            "-EUTF8",
            "-Atrust",
            "-Upostgres",
            str(home),
        ]
        subprocess.run(become + initdb, cwd="/", check=True, stdout=subprocess.DEVNULL)
        self.argv = [*become, f"{self.bin}/postgres", f"-D{home}", f"-p{self.port}"]
        self.argv += [f"--{setting}" for setting in POSTGRES_SETTINGS]

    def url(self, port: int | None = None) -> str:
        return f"postgresql://postgres@127.0.0.1:{port or self.port}/postgres?sslmode=disable"

    def psql(self, statements: str) -> list[str]:
        durably = "SET synchronous_commit = on"
        return [
            f"{self.bin}/psql",
            "-XAtqF\t",
            "-vFETCH_COUNT=10000",
            self.url(),
            "-c",
            durably,
            "-c",
            statements,
        ]

    async def sql(self, statements: str) -> str:
        done = await asyncio.to_thread(subprocess.run, self.psql(statements), capture_output=True, text=True)
        if done.returncode != 0:
            raise SqlError(done.stderr)
        return done.stdout.strip()

    def rows(self, query: str) -> Iterator[list[str]]:
        with subprocess.Popen(self.psql(query), stdout=subprocess.PIPE, text=True) as psql:
            yield from (line.rstrip("\n").split("\t") for line in psql.stdout or ())
        if psql.returncode != 0:
            raise SqlError(query)

    async def is_ready(self) -> bool:
        with contextlib.suppress(SqlError):
            return await self.sql("SELECT 1") == "1"
        return False


class Stub(Server):
    def __init__(self, home: Path, program: Path, *flags: str) -> None:
        super().__init__(home)
        self.url = f"http://127.0.0.1:{self.port}"
        self.ledger = home / "ledger"
        self.argv = [str(program), "--listen", f"127.0.0.1:{self.port}", "--ledger", str(self.ledger), *flags]

    async def is_ready(self) -> bool:
        return await self.answers("/orders/by-key/none") > 0

    def orders(self) -> Iterator[tuple[str, str]]:
        """The order id and the reference of each."""
        with open(self.ledger) as lines:
            for _, event, _, _, order_id, reference, _ in (line.split("\t") for line in lines):
                if event == "order":
                    yield order_id, reference

    async def post(self, path: str, body: str = "") -> None:
        with contextlib.closing(Connection(self.port)) as connection:
            reply = await connection.post(path, body)
        assert reply.status < 400, reply


class Daemon(Server):
    def __init__(self, home: Path, program: Path, **settings: object) -> None:
        super().__init__(home)
        self.log = home / "log"
        self.config = home.with_suffix(".ini")
        self.config.write_text(SETTINGS.format(port=self.port, home=home, times=SUPPLIER_TIMES, **settings))
        self.program = program
        self.argv = self.command("start", "--foreground")

    def command(self, *words: str) -> list[str]:
        return [str(self.program), *words, "--config", str(self.config)]

    async def is_ready(self) -> bool:
        """One worker may answer while the start can still fail, so the master is asked too."""
        if await self.answers("/healthz") != 200:
            return False
        return b"url:" in subprocess.run(self.command("status"), capture_output=True).stdout


class Cluster:
    def __init__(self, folder: Path, daemon: Path, stub: Path) -> None:
        self.postgres = Postgres(folder / "postgres")
        self.proxy = Proxy(reserve_port(), self.postgres.port)

        # The careless supplier makes an order of every request, so no mistake of ours can hide behind it.
        self.stubs = Stub(folder / "careful", stub), Stub(folder / "careless", stub, "--keep-duplicates")
        common = {"careful": self.stubs[0].url, "careless": self.stubs[1].url, "folder": folder}
        self.daemons = (
            Daemon(folder / "proxied", daemon, db_url=self.postgres.url(self.proxy.port), **common),
            Daemon(folder / "direct", daemon, db_url=self.postgres.url(), **common),
        )

        self.runs = folder / "runs"  # the commands' ledger
        self.runs.touch()
        self.runs.chmod(0o666)
        (folder / "command").write_text(f'#!/bin/sh\necho "$TASKWELL_ID" >>{self.runs}\nexec sleep 0.1\n')
        (folder / "command").chmod(0o755)

    async def start(self, witnesses: str) -> None:
        await asyncio.gather(
            self.postgres.start(), self.proxy.start(), *(stub.start() for stub in self.stubs)
        )
        migrate = self.daemons[1].command("migrate")
        subprocess.run(migrate, env=os.environ | {"SHOP_TOKEN": TOKEN}, check=True, stdout=subprocess.DEVNULL)
        await self.postgres.sql(witnesses)
        await asyncio.gather(*(daemon.start() for daemon in self.daemons))

    def close(self) -> None:
        for server in (*self.daemons, *self.stubs, self.postgres):
            server.close()
