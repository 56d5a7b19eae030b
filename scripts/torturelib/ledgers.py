"""What really took effect, by the suppliers' and the commands' own files."""

from collections import Counter, defaultdict
from pathlib import Path


class Ledgers:
    def __init__(self, of_orders: list[Path], of_runs: Path) -> None:
        self.of_orders = of_orders
        self.of_runs = of_runs
        self.sizes_read: dict[Path, int] = defaultdict(int)
        self.orders: dict[str, list[str]] = {}  # the references for each order id
        self.runs: Counter[str] = Counter()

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
            for _, event, _, _, order_id, reference, _ in (line.split("\t") for line in self.new_lines(path)):
                if event == "order":
                    self.orders.setdefault(order_id, []).append(reference)
