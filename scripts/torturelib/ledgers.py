"""What really took effect, by the suppliers' and the commands' own files."""

from collections import Counter, defaultdict, deque
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from .drafts import CALLER, is_declined


class Entry(NamedTuple):
    time: float
    digest: str  # of the body


class Booking(NamedTuple):
    supplier: str
    key: str
    order_id: str
    reference: str


class Ledgers:
    def __init__(self, of_orders: list[Path], of_runs: Path) -> None:
        self.of_orders = of_orders
        self.of_runs = of_runs
        self.sizes_read: dict[Path, int] = defaultdict(int)
        self.orders: dict[str, list[str]] = {}  # the references for each order id
        self.first: dict[str, Entry] = {}  # of each order id
        self.declined: set[str] = set()  # order ids that were booked, but have no effect
        self.untold: deque[Booking] = deque()  # that no callback has been considered for
        self.runs: Counter[str] = Counter()  # of commands and jobs

    def new_lines(self, path: Path) -> list[str]:
        with open(path, "rb") as file:
            file.seek(self.sizes_read[path])
            text = file.read()
        whole = text[: text.rfind(b"\n") + 1]
        self.sizes_read[path] += len(whole)
        return whole.decode().splitlines()

    def catch_up(self) -> None:
        self.runs.update(self.new_lines(self.of_runs))
        for path in self.of_orders:
            for line in self.new_lines(path):
                time, event, supplier, key, order_id, reference, digest = line.split("\t")
                if event != "order":
                    continue
                self.untold.append(Booking(supplier, key, order_id, reference))
                if supplier == CALLER and is_declined(order_id):
                    self.declined.add(order_id)
                else:
                    self.orders.setdefault(order_id, []).append(reference)
                    entry = Entry(datetime.fromisoformat(time).timestamp(), digest)
                    self.first[order_id] = min(entry, self.first.get(order_id, entry))
