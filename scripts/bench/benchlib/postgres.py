"""A throwaway PostgreSQL, fully durable, on a Unix socket."""

import contextlib
import os
import pwd
import signal
import subprocess
import urllib.parse
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import BENCH, Failure
from .processes import PASSWORD, Argv, compiled, environment, output_of, serving
from .wire import wait_until

SOCKET = ".s.PGSQL.5432"
SETTINGS = (
    "listen_addresses=",
    "fsync=on",
    "synchronous_commit=on",
    "max_connections=200",
    "shared_buffers=1GB",
    "max_wal_size=8GB",
    "checkpoint_timeout=30min",
    "jit=off",
)


def program(name: str) -> Path:
    return Path(output_of(["pg_config", "--bindir"]).strip()) / name


@dataclass
class Database:
    sockets: Path
    name: str
    user: str = "postgres"
    relay: Path | None = None  # the folder of another socket, which `url` then names

    def __post_init__(self) -> None:
        self.url = self.url_by(self.relay or self.sockets)
        self.psql = [str(program("psql")), "-XAtq", "-vON_ERROR_STOP=1", self.url_by(self.sockets)]

    def url_by(self, sockets: Path) -> str:
        return f"postgresql://{self.user}@{urllib.parse.quote(str(sockets), safe='')}/{self.name}"

    def sql(self, *statements: str) -> str:
        return output_of([*self.psql, *(f"--command={statement}" for statement in statements)]).strip()

    def run_script(self, name: str, **variables: object) -> None:
        assignments = (f"-v{variable}={value}" for variable, value in variables.items())
        output_of([*self.psql, *assignments, "-f", BENCH / name])

    def fill(self, script: str, prefix: str, count: int) -> None:
        """Shares the rows among the CPUs."""
        step = count // (os.cpu_count() or 1) + 1

        def fill_from(first: int) -> None:
            self.run_script(script, prefix=prefix, first=first, last=min(first + step - 1, count))

        with ThreadPoolExecutor() as pool:
            list(pool.map(fill_from, range(1, count + 1, step)))
        self.bring_to_rest()

    def bring_to_rest(self) -> None:
        """As autovacuum would. It may take several tries, while a snapshot from before a fill is open."""
        done = "SELECT relallvisible >= 0.9 * relpages FROM pg_class WHERE oid = 'taskwell.task'::regclass"
        wait_until("a vacuum", lambda: self.sql("VACUUM ANALYZE", done) == "t", pause=1)
        self.sql("CHECKPOINT")

    @contextlib.contextmanager
    def session(self) -> Iterator[Callable[[str], str]]:
        """Yields a function that runs SQL on one connection. The SQL must return one row."""
        pipe = subprocess.PIPE
        with subprocess.Popen(self.psql, env=environment(), stdin=pipe, stdout=pipe, text=True) as psql:

            def ask(statements: str) -> str:
                assert psql.stdin and psql.stdout
                print(f"{statements};", file=psql.stdin, flush=True)
                if not (row := psql.stdout.readline()):
                    raise Failure(f"psql ended at: {statements}")
                return row.strip()

            yield ask


@dataclass
class Postgres:
    sockets: Path
    pid: int
    relay: Path | None

    def empty_database(self) -> Database:
        upkeep = Database(self.sockets, "postgres")
        upkeep.sql("DROP DATABASE IF EXISTS bench WITH (FORCE)", "CREATE DATABASE bench")
        return Database(self.sockets, "bench", relay=self.relay)


@contextlib.contextmanager
def relayed(sockets: Path, round_trip_ms: int) -> Iterator[Path]:
    """Runs distance.c, and yields the folder of its socket."""
    folder = sockets / "relay"
    folder.mkdir(0o711)
    relay = compiled("distance", folder, "libevent")
    argv: Argv = [relay, folder / SOCKET, sockets / SOCKET, str(round_trip_ms)]
    with serving(argv, folder / "distance.log", (folder / SOCKET).exists):
        yield folder


@contextlib.contextmanager
def running(home: Path, round_trip_ms: int = 0) -> Iterator[Postgres]:
    home.mkdir(0o711)
    become = []
    if os.geteuid() == 0:
        user = pwd.getpwnam("nobody")
        os.chown(home, user.pw_uid, user.pw_gid)
        become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    data = f"-D{home}/data"
    password = home / "password"
    password.write_text(PASSWORD)
    password.chmod(0o644)
    flags = "-Upostgres", "-Apassword", f"--pwfile={password}", "-EUTF8", "--no-locale", "--no-sync"
    output_of([*become, program("initdb"), data, *flags])

    argv = [*become, str(program("postgres")), data, f"-k{home}", *(f"--{setting}" for setting in SETTINGS)]
    upkeep = Database(home, "postgres")
    with serving(argv, home / "postgres.log", lambda: upkeep.sql("SELECT 1"), None, signal.SIGQUIT) as pid:
        with relayed(home, round_trip_ms) if round_trip_ms else contextlib.nullcontext() as relay:
            yield Postgres(home, pid, relay)
