"""The memory and CPU that processes use, with all their descendants."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


def family(pids: Iterable[int]) -> Iterator[int]:
    for pid in pids:
        yield pid
        with contextlib.suppress(OSError):
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                yield from family(map(int, children.read_text().split()))


def proc_files(pids: Iterable[int], name: str) -> Iterator[str]:
    for pid in family(pids):
        with contextlib.suppress(OSError):
            yield Path(f"/proc/{pid}/{name}").read_text()


def pss_mib(pids: Iterable[int]) -> float:
    sizes = re.findall(r"^Pss:\s*(\d+)", "".join(proc_files(pids, "smaps_rollup")), re.MULTILINE)
    return round(sum(map(int, sizes)) / 1024, 1)


def cpu_seconds(pids: Iterable[int]) -> float:
    ticks = (int(n) for stat in proc_files(pids, "stat") for n in stat.rpartition(")")[2].split()[11:15])
    return sum(ticks) / TICKS_PER_SECOND


class Meter:
    """Who has used the machine's CPUs since it was made.

    Beside the given groups there are `load` (this script and the programs it has waited for), `idle`, and
    `other`: unrelated processes, kernel threads, and time that the hypervisor took.
    """

    def __init__(self, groups: dict[str, list[int]]) -> None:
        self.groups = groups
        self.before = self.totals()

    def totals(self) -> dict[str, float]:
        used = {name: cpu_seconds(pids) for name, pids in self.groups.items()}
        used["load"] = sum(os.times()[:4])
        machine = [int(n) / TICKS_PER_SECOND for n in Path("/proc/stat").read_text().split()[1:9]]
        idle = machine[3] + machine[4]
        return used | {"other": sum(machine) - idle - sum(used.values()), "idle": idle}

    def seconds(self) -> dict[str, float]:
        return {name: max(total - self.before[name], 0) for name, total in self.totals().items()}

    def percentages(self) -> dict[str, int]:
        spent = self.seconds()
        return {name: round(100 * seconds / (sum(spent.values()) or 1)) for name, seconds in spent.items()}
