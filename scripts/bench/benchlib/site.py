"""What one run of a benchmark sets up once, and what a server under test looks like."""

import abc
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from . import postgres, sink
from .options import Options
from .processes import compiled, output_of, scratch_folder
from .wire import Address


@dataclass(frozen=True)
class Site:
    options: Options
    folder: Path
    postgres: postgres.Postgres
    certificate: Path  # for 127.0.0.1, followed by its key


def make_certificate(path: Path) -> Path:
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2 -subj /CN=bench"
    names = "-addext subjectAltName=IP:127.0.0.1"
    path.write_text(output_of(["openssl", *request.split(), *names.split(), "-keyout", "-"]))
    path.chmod(0o644)
    return path


@contextlib.contextmanager
def prepared(options: Options) -> Iterator[Site]:
    with scratch_folder() as folder, postgres.running(folder / "postgres", options.db_ms) as cluster:
        compiled("sink", folder, "libevent_openssl", "openssl")
        yield Site(options, folder, cluster, make_certificate(folder / "certificate.pem"))


class Server(abc.ABC):
    """A task runner on an empty store. It is ready once made, and ends with `stack`."""

    defaults: ClassVar[dict[str, int]]
    submit_path = queue_path = "/tasks"
    status_path = "/tasks/%s"
    submit_sql = ""  # with %s for the draft; it returns one row

    def __init__(self, site: Site, supplier: sink.Sink, stack: contextlib.ExitStack, **settings: int) -> None:
        self.site, self.sink, self.stack = site, supplier, stack
        self.settings = self.defaults | settings
        self.home = stack.enter_context(scratch_folder())
        self.database = site.postgres.empty_database()
        self.address = Address()
        self.pids: list[int] = []
        self.start()

    @abc.abstractmethod
    def start(self) -> None:
        """Fills in `pids`."""

    @abc.abstractmethod
    def finished(self, prefix: str) -> int:
        """How many tasks the store shows as done. It may leave out those whose id has another prefix."""
