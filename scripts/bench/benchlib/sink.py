"""Builds, runs and asks the supplier in sink.c."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import BENCH
from .processes import output_of, serving
from .wire import Address, Client


@dataclass(frozen=True)
class Arrivals:
    requests: int
    distinct: int
    timed: int
    last_ns: int


class Sink:
    def __init__(self, plain: Address, secure: Address, pid: int) -> None:
        self.plain, self.secure, self.pid = plain, secure, pid
        self.client = Client(plain)

    def arrivals(self) -> Arrivals:
        return Arrivals(**self.client.call("GET", "/count"))

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        self.client.call("POST", "/hold")
        try:
            yield
        finally:
            self.client.call("POST", "/release")


def build(folder: Path) -> None:
    libraries = output_of(["pkg-config", "--cflags", "--libs", "libevent_openssl", "openssl"]).split()
    output_of(["cc", "-O2", "-o", folder / "sink", BENCH / "sink.c", *libraries])


@contextlib.contextmanager
def running(folder: Path, certificate: Path, delay_ms: int) -> Iterator[Sink]:
    plain, secure = Address(), Address(certificate=certificate)
    argv = [str(folder / "sink"), str(plain.port), str(secure.port), str(certificate), str(delay_ms)]
    with serving(argv, folder / "sink.log", lambda: Client(plain).call("GET", "/count")) as pid:
        yield Sink(plain, secure, pid)
