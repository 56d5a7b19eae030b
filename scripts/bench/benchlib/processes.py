"""Starts programs, and sees to it that they end."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from . import BENCH, Failure
from .wire import wait_until

Argv = Sequence[str | Path]

PASSWORD = "bench"  # the database's: a daemon with commands refuses a server that they could enter


def environment() -> dict[str, str]:
    """Without the variables that could point taskwell or libpq at something real."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("TASK_", "PG"))}
    return kept | {"PGPASSWORD": PASSWORD}


def output_of(argv: Argv, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(argv, cwd="/", env=environment() | (env or {}), capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"{Path(argv[0]).name} failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def compiled(name: str, folder: Path, *libraries: str) -> Path:
    """Builds one of the benchmarks' C programs into the folder."""
    flags = output_of(["pkg-config", "--cflags", "--libs", *libraries]).split()
    output_of(["cc", "-O2", "-o", folder / name, BENCH / f"{name}.c", *flags])
    return folder / name


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Also readies this process to run servers: many descriptors, and clean-up on SIGTERM."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory(prefix="taskwell-bench-") as folder:
        os.chmod(folder, 0o711)  # Under root, the servers run as other users.
        yield Path(folder)


@contextlib.contextmanager
def serving(
    argv: Argv,
    log: Path,
    is_ready: Callable[[], object],
    env: dict[str, str] | None = None,
    last_signal: signal.Signals = signal.SIGKILL,
) -> Iterator[int]:
    """Yields the server's process id once it is ready."""
    with open(log, "w") as output:
        process = subprocess.Popen(
            argv,
            cwd=log.parent,
            env=environment() | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until(log.stem, lambda: process.poll() is not None or is_ready(), pause=0.005)
        if process.returncode is not None:
            raise Failure(f"{log.stem} did not start: {log.read_text()[-1000:].strip()}")
        yield process.pid
    finally:
        process.send_signal(last_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()
        process.wait()
