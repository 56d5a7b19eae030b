"""Runs and asks the supplier in sink.c."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .processes import serving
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


@contextlib.contextmanager
def running(folder: Path, certificate: Path, delay_ms: int) -> Iterator[Sink]:
    plain, secure = Address(), Address(certificate=certificate)
    argv = [str(folder / "sink"), str(plain.port), str(secure.port), str(certificate), str(delay_ms)]
    with serving(argv, folder / "sink.log", lambda: Client(plain).call("GET", "/count")) as pid:
        yield Sink(plain, secure, pid)
