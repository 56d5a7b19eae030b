"""One PostgreSQL server, and the tools that copy it."""

import asyncio
import contextlib
import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE

from .servers import PATIENCE, Server
from .settings import PASSWORD

DATABASE = "store"

# The daemon must override synchronous_commit, or a crash loses what it acknowledged.
SETTINGS = (
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "synchronous_commit=off",
    "wal_writer_delay=10s",
    "fsync=off",  # the machine never loses power, and a copy opens much sooner
    "full_page_writes=off",
    "checkpoint_timeout=30s",
    "max_wal_size=512MB",
    "maintenance_work_mem=256MB",
    "max_connections=200",
    "wal_keep_size=512MB",  # for a standby that has yet to start
    "shared_buffers=256MB",
    "authentication_timeout=3s",  # even a crash waits this long for a client that is frozen while it connects
)

# A session looks for a deadlock only once, and the loader may close the circle later.
END_DEADLOCKS = """
SELECT pg_terminate_backend(other) FROM pg_stat_activity, unnest(pg_blocking_pids(pid)) other
 WHERE application_name = 'loader' AND pid = ANY (pg_blocking_pids(other))"""


class SqlError(Exception):
    pass


def url_of(*ports: int, database: str = DATABASE) -> str:
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    return f"postgresql://postgres@{hosts}/{database}?sslmode=disable"


def columns_of(line: str) -> list[str]:
    return line.rstrip("\n").split("\t")


class Postgres(Server):
    last_signal = signal.SIGQUIT

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.bin = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
        self.become = []
        home.chmod(0o700)
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(home, user.pw_uid, user.pw_gid)
            self.become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        self.data = home / "data"
        self.argv = [*self.become, f"{self.bin}/postgres", f"-D{self.data}", f"-p{self.port}"]
        self.argv += [f"--{setting}" for setting in SETTINGS]

    def url(self, database: str = DATABASE) -> str:
        return f"{url_of(self.port, database=database)}&password={PASSWORD}"

    async def tool(self, name: str, *words: str) -> str:
        argv = [*self.become, f"{self.bin}/{name}", *words]
        done = await asyncio.to_thread(subprocess.run, argv, cwd="/", capture_output=True, text=True)
        if done.returncode != 0:
            raise SqlError(done.stderr)
        return done.stdout.strip()

    async def create(self) -> None:
        flags = "--no-sync", "--no-locale", "--wal-segsize=1", "-EUTF8", "-Apassword", "-Upostgres"
        password = self.data.with_name("password")
        password.write_text(PASSWORD)
        password.chmod(0o644)
        await self.tool("initdb", *flags, f"--pwfile={password}", str(self.data))
        await self.start()
        await self.sql(f"CREATE DATABASE {DATABASE}", "postgres")

    async def copy(self, original: "Postgres") -> None:
        await asyncio.to_thread(shutil.rmtree, self.data, ignore_errors=True)
        flags = "--checkpoint=fast", "--no-sync", "--no-manifest", "--wal-method=fetch"
        await self.tool("pg_basebackup", *flags, f"-d{original.url()}", f"-D{self.data}")

    async def start_standby(self, primary: "Postgres | None") -> None:
        """Without a primary to follow, it stays where its copy ended."""
        (self.data / "standby.signal").touch()
        following = f"primary_conninfo = '{primary.url()}'\n" if primary else ""
        (self.data / "postgresql.auto.conf").write_text(following)
        await self.start()

    async def promote(self) -> None:
        await self.sql(f"SELECT pg_promote(true, {PATIENCE})", "postgres")

    def psql(self, statements: str, database: str) -> list[str]:
        durably = "SET synchronous_commit = on"
        return ["-XAtqF\t", "-vFETCH_COUNT=10000", self.url(database), "-c", durably, "-c", statements]

    async def sql(self, statements: str, database: str = DATABASE) -> str:
        return await self.tool("psql", *self.psql(statements, database))

    async def load(self, script: str, before_commit: Callable[[], None]) -> None:
        """Runs a file in one transaction."""
        argv = f"{self.bin}/psql", "-XAtq", "-vON_ERROR_STOP=1", self.url()
        with open(self.output, "ab") as errors:
            psql = await asyncio.create_subprocess_exec(*argv, stdin=PIPE, stdout=PIPE, stderr=errors)
        assert psql.stdin and psql.stdout
        psql.stdin.write(b"SET application_name = loader;\n")
        psql.stdin.write(b"SET deadlock_timeout = '1h';\n")  # so that the other side gives way
        psql.stdin.write(f"BEGIN;\n\\o /dev/null\n\\i {script}\n\\echo loaded\n".encode())
        loaded = asyncio.create_task(psql.stdout.readline())
        while not (await asyncio.wait([loaded], timeout=2))[0]:
            await self.sql(END_DEADLOCKS, "postgres")
        if loaded.result():
            before_commit()
            await psql.communicate(b"SET synchronous_commit = on; COMMIT;\n")
        if await psql.wait() != 0:
            raise SqlError(f"{script} did not load; see {self.output}")

    def lines(self, query: str) -> Iterator[str]:
        argv = [f"{self.bin}/psql", *self.psql(query, DATABASE)]
        with subprocess.Popen(argv, stdout=PIPE, text=True) as psql:
            yield from psql.stdout or ()
        if psql.returncode != 0:
            raise SqlError(query)

    def rows(self, query: str) -> Iterator[list[str]]:
        return map(columns_of, self.lines(query))

    async def is_ready(self) -> bool:
        with contextlib.suppress(SqlError):
            return await self.sql("SELECT 1", "postgres") == "1"
        return False
