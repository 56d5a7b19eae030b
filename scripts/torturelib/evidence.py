"""All that the audit needs. It is saved, so that a long run can be audited again."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .endpoints import Arrivals
from .history import History
from .ledgers import Ledgers

FILE = "evidence.pickle"


@dataclass
class Evidence:
    history: History
    ledgers: Ledgers
    arrivals: dict[tuple[str, str], Arrivals]  # by event and endpoint
    lacked: list[set[str]]  # for each daemon, the names that its settings have at some time left out
    logs: list[Path]
    postgres_home: Path

    def log_lines(self) -> Iterator[str]:
        for path in self.logs:
            with open(path, errors="replace") as log:
                yield from log

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(pickle.dumps(self))

    @staticmethod
    def load(folder: Path) -> "Evidence":
        evidence: Evidence = pickle.loads((folder / FILE).read_bytes())
        return evidence
