"""Turns the JSON lines of a comparison into its rows: each peer's best figure, and taskwell's lead."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Line = dict[str, Any]

OURS = "taskwell"
NAMES = {"graphile": "Graphile Worker", "pgboss": "pg-boss", "restate": "Restate", "dbos": "DBOS"}


@dataclass(frozen=True)
class Row:
    title: str
    workload: str
    key: str = "per_s"
    unit: str = "tasks/s"
    concurrency: int | None = None  # None: any
    untuned: bool = False  # of taskwell's lines, only those with its default settings
    jobs: bool = False  # of taskwell's lines, those that ran jobs in place of the others

    @property
    def less_is_better(self) -> bool:
        return self.key != "per_s"

    def figures(self, lines: list[Line]) -> dict[str, float]:
        """By the peer's name, the best first."""
        fitting = [
            line
            for line in lines
            if "peer" in line
            and line["workload"] == self.workload
            and self.key in line
            and self.concurrency in (None, line["settings"].get("concurrency"))
            and (not self.untuned or line["settings"].get("untuned", True))
            and line["settings"].get("jobs", self.jobs) == self.jobs
        ]
        best: dict[str, float] = {}
        for line in sorted(fitting, key=lambda line: float(line[self.key]), reverse=not self.less_is_better):
            peer = line["peer"].partition(":")[0]
            best.setdefault(NAMES.get(peer, peer), line[self.key])
        return best

    def lead(self, figures: dict[str, float]) -> tuple[str, float] | None:
        """The best peer, and how many times better taskwell is."""
        peer = next((name for name in figures if name != OURS), None)
        if peer is None or OURS not in figures:
            return None
        ratio = figures[OURS] / figures[peer]
        return peer, 1 / ratio if self.less_is_better else ratio


ROWS = (
    Row("Echo, 16 at once", "echo", concurrency=16),
    Row("Deliver, 16 at once", "deliver", concurrency=16),
    Row("Drain, 16 at once", "drain", concurrency=16),
    Row("Echo, best concurrency", "echo"),
    Row("Deliver, best concurrency", "deliver"),
    Row("Drain, best concurrency", "drain"),
    Row("Deliver, our defaults", "deliver", concurrency=16, untuned=True),
    Row("Echo as jobs", "echo", jobs=True),
    Row("Status reads", "status", unit="reads/s"),
    Row("Submit to arrival, p50", "latency", "p50_ms", "ms"),
    Row("Submit to arrival, p99", "latency", "p99_ms", "ms"),
    Row("SQL submit to arrival, p50", "outbox", "p50_ms", "ms"),
    Row("Memory while delivering", "deliver", "pss_load_mib", "MiB"),
)


def read(texts: Iterable[str]) -> list[Line]:
    """Skips what is not a JSON object, such as the table that follows the lines."""
    return [json.loads(text) for text in texts if text.startswith("{")]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(lines: list[Line]) -> str:
    text = f"{'':<36}{OURS:>9}{'best peer':>11}{'':<17}{'lead':>7}"
    for row in ROWS:
        figures = row.figures(lines)
        if lead := row.lead(figures):
            peer, ratio = lead
            text += f"\n{f'{row.title} ({row.unit})':<36}{number(figures[OURS]):>9}"
            text += f"{number(figures[peer]):>11} {peer:<16}{ratio:>6.2f}x"
    return text
