"""A measured figure, as a line for people or for programs."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from .bench import Result, median_of
from .site import Site

RATE = "{per_s:,} tasks/s"
THROUGHPUT = RATE + "; accepted in {accept_p50_ms} ms, p99 {accept_p99_ms} ms"
LATENCY = "p50 {p50_ms} ms, p99 {p99_ms} ms"


@dataclass(frozen=True)
class Figure:
    name: str
    template: str  # filled in from the result
    result: Result

    def as_json(self, workload: str) -> str:
        return json.dumps({"workload": workload, "figure": self.name, **self.result})

    def as_text(self) -> str:
        text = self.template.format(**self.result)
        for trouble in "errors", "duplicates":
            text += f"; {self.result[trouble]:,} {trouble}" if self.result.get(trouble) else ""
        noise = f"(other CPU {self.result['cpu_pct']['other']}%)" if "cpu_pct" in self.result else ""
        return f"{self.name:<34} {text:<62} {noise}".rstrip()


def measure(site: Site, name: str, template: str, trial: Callable[[], Result], key: str = "per_s") -> Figure:
    return Figure(name, template, median_of(site.options.trials, trial, key))
