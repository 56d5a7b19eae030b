"""The workload for `taskwell migrate` on a large store of format 1."""

import subprocess
import time
from collections.abc import Iterator

from . import BENCH, Failure
from .figure import Figure
from .postgres import Database
from .processes import environment
from .site import Site

PROJECT = BENCH.parents[1]
FORMAT_1 = "sql/migrations/001_tasks.sql"


def format_1_store(site: Site, tasks: int) -> Database:
    database = site.postgres.empty_database()
    database.sql(
        (PROJECT / "sql/schema/create.sql").read_text(),
        (PROJECT / FORMAT_1).read_text(),
        f"INSERT INTO taskwell.installed (name, digest, version) VALUES ('{FORMAT_1}', '', '0.1.0')",
        "INSERT INTO taskwell.lane VALUES ('echo'), ('deliver/sink')",
    )
    database.fill("fill_format_1.sql", "old", tasks)
    return database


def migration(site: Site) -> Iterator[Figure]:
    """taskwell migrate from format 1, with each line that it prints"""
    tasks = site.options.finished
    database = format_1_store(site, tasks)
    argv, env = [str(site.options.program), "migrate"], environment() | {"TASK_DB_URL": database.url}
    began, pipe = time.monotonic(), subprocess.PIPE
    with subprocess.Popen(argv, env=env, stdout=pipe, stderr=subprocess.STDOUT, text=True) as migrate:
        for line in migrate.stdout or ():
            yield Figure(f"after {time.monotonic() - began:.1f} s", "{text}", {"text": line.rstrip()})
    seconds = round(time.monotonic() - began, 1)
    if migrate.returncode != 0:
        raise Failure(f"it exited with status {migrate.returncode}")
    moved = int(database.sql("SELECT count(*) FROM taskwell.tasks WHERE state IN ('Succeeded', 'Queued')"))
    if moved != tasks:
        raise Failure(f"of {tasks} tasks, only {moved} came through")
    yield Figure("migration", "{tasks:,} tasks in {seconds} s", {"tasks": tasks, "seconds": seconds})
