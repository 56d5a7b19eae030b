"""Runs taskwell on loopback, with its files in a folder of its own."""

import contextlib
import signal
from pathlib import Path

from . import PROGRAM
from .processes import serving
from .wire import Address, Client


def running(
    home: Path, address: Address, *flags: str, program: Path = PROGRAM, env: dict[str, str] | None = None
) -> contextlib.AbstractContextManager[int]:
    """Yields the master's process id. Unless `flags` say otherwise, it has a private store under `home`."""
    argv = [str(program), "start", "--foreground", f"--state-dir={home}/state", f"--listen={address.port}"]
    return serving(
        [*argv, *flags],
        home / "taskwell.log",
        lambda: Client(address).call("GET", "/readyz"),
        env,
        signal.SIGTERM,
    )
