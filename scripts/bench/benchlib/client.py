"""The workload for the command-line client."""

import functools
import time
from collections.abc import Iterator

from . import Failure
from .bench import Bench, Result, warmed
from .figure import Figure, measure
from .processes import output_of
from .site import Site
from .taskwell import Taskwell


def submit_file(bench: Bench[Taskwell], fields: str, flags: list[str], ends_as: str | None) -> Result:
    """Each draft gets the extra `fields`. `ends_as` is the state in which the store must then show them."""
    bench.begin()
    server, tasks = bench.server, bench.options.backlog
    drafts, peak = server.home / "drafts.jsonl", server.home / "peak"
    with open(drafts, "w") as file:
        for n in range(tasks):
            print(f'{{"id":"{bench.prefix}-{n}","text":"draft {n} of a large file"{fields}}}', file=file)

    # A child of this script would count the script's memory as its own.
    argv = ["time", "-f%M", f"-o{peak}", str(bench.options.program), "submit", "--file", str(drafts), *flags]
    meter, began = bench.meter(), time.monotonic()
    said = output_of(argv, {"TASK_URL": server.address.url})
    seconds, shares = time.monotonic() - began, meter.percentages()

    if f" {tasks} {'new' if ends_as else 'valid'}" not in said:
        raise Failure(f"the client said: {said.strip()}")
    if ends_as == "Succeeded":
        bench.await_finished(tasks)
    if ends_as and (stored := server.count(bench.prefix, ends_as)) != tasks:
        raise Failure(f"{tasks} drafts were submitted, but {stored} are {ends_as}")
    peak_mib = round(int(peak.read_text()) / 1024, 1)
    return {"per_s": round(tasks / seconds), "tasks": tasks, "peak_mib": peak_mib, "cpu_pct": shares}


def client(site: Site) -> Iterator[Figure]:
    """taskwell submit --file, and the client's peak memory"""
    with warmed(site, Taskwell, "echo") as bench:
        for name, fields, flags, ends_as in (
            ("check a file", "", ["--dry-run"], None),
            ("submit a file, to run now", "", [], "Succeeded"),
            ("submit a file, to run later", ',"delay":"1h"', [], "Queued"),
        ):
            trial = functools.partial(submit_file, bench, fields, flags, ends_as)
            yield measure(site, name, "{per_s:,} drafts/s; {peak_mib} MiB for {tasks:,}", trial)
