"""What schedules cost other work, and how soon their ticks become tasks."""

import statistics
import time
from collections.abc import Iterator

from .bench import Bench, Result, percentiles, warmed
from .figure import LATENCY, RATE, Figure
from .site import Site
from .taskwell import Taskwell
from .wire import Client, wait_until

SCHEDULES = 10_000
ZONES = ("UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata")
TASK = {"text": "hello"}

COPY = """
INSERT INTO taskwell.schedule
SELECT copy.* FROM taskwell.schedule s, generate_series(1, 9) n,
       jsonb_populate_record(s, jsonb_build_object('name', s.name || '-' || n)) copy"""

# Taking turns with and without them cancels out a machine or a store that slows down.
PUT_AWAY = """
WITH gone AS (DELETE FROM taskwell.schedule RETURNING *) INSERT INTO put_away SELECT * FROM gone"""
BRING_BACK = """
WITH back AS (DELETE FROM put_away RETURNING *) INSERT INTO taskwell.schedule SELECT * FROM back"""

ALL_DUE = """
UPDATE taskwell.schedule
   SET next_tick = date_trunc('second', now()) + interval '2 s', planned_from = now()"""
SINCE_DUE = """
SELECT round(extract(epoch FROM max(created_at) - min(due)), 2),
       round(extract(epoch FROM max(finished_at) - min(due)), 2)
  FROM taskwell.task, (SELECT min(last_tick) AS due FROM taskwell.schedule) s
 WHERE id >= 'daily-' AND id < 'daily.'"""
LATENESS = """
SELECT 1000 * extract(epoch FROM started_at - date_trunc('second', created_at))
  FROM taskwell.task WHERE id >= 'quick-' AND id < 'quick.' AND finished_at IS NOT NULL"""


def fill(bench: Bench[Taskwell]) -> Result:
    """Daily ones, hours from now. A tenth is put, and the rest are copies."""
    client, began, count = Client(bench.server.address), time.monotonic(), SCHEDULES // 10
    for number in range(count):
        hour = (time.gmtime().tm_hour + 9 + number // 60 % 6) % 24
        schedule = {"cron": f"{number % 60} {hour} * * *", "time_zone": ZONES[number % 4], "task": TASK}
        client.call("PUT", f"/schedules/daily-{number}", schedule)
    result = {"per_s": round(count / (time.monotonic() - began))}
    bench.server.database.sql(COPY)
    return result


def rate_beside(bench: Bench[Taskwell]) -> Result:
    database = bench.server.database
    database.sql("CREATE TABLE put_away (LIKE taskwell.schedule)")
    rates: dict[str, list[int]] = {PUT_AWAY: [], BRING_BACK: []}
    for turn in range(2 * bench.options.trials):
        # Without, with, with, without, and so on.
        move = (PUT_AWAY, BRING_BACK)[(turn + 1) // 2 % 2]
        database.sql(move)
        database.sql("VACUUM taskwell.schedule")
        rates[move].append(bench.echo()["per_s"])
    database.sql(BRING_BACK)
    without, beside = (statistics.mean(rates[move]) for move in (PUT_AWAY, BRING_BACK))
    return {"per_s": round(beside), "kept_pct": round(100 * beside / without), "rates": list(rates.values())}


def all_at_once(bench: Bench[Taskwell]) -> Result:
    bench.server.database.sql(ALL_DUE)
    wait_until("the ticks", lambda: bench.server.finished("daily") == SCHEDULES, pause=0.5)
    made, finished = bench.server.database.sql(SINCE_DUE).split("|")
    return {"made_s": float(made), "finished_s": float(finished)}


def lateness(bench: Bench[Taskwell], client: Client) -> Result:
    client.call("PUT", "/schedules/quick-1", {"every": "1s", "task": TASK})
    time.sleep(3 * bench.options.seconds + 0.5)
    return percentiles([float(row) for row in bench.server.database.sql(LATENESS).split()])


def schedules(site: Site) -> Iterator[Figure]:
    """other work beside 10,000 schedules"""
    with warmed(site, Taskwell, "echo") as bench:
        yield Figure("putting schedules, one at a time", "{per_s:,} a second", fill(bench))
        kept = RATE + ", {kept_pct}% of the rate without"
        yield Figure(f"echo beside {SCHEDULES:,} schedules", kept, rate_beside(bench))


def ticks(site: Site) -> Iterator[Figure]:
    """10,000 ticks at once, and how late a lone one starts"""
    with warmed(site, Taskwell, "echo") as bench:
        fill(bench)
        times = "made in {made_s} s, finished in {finished_s} s"
        yield Figure(f"{SCHEDULES:,} ticks at once", times, all_at_once(bench))
        yield Figure("tick to start", LATENCY, lateness(bench, Client(bench.server.address)))
