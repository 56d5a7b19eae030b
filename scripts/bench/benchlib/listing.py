"""The workload for listing: GET /tasks with every filter, and GET /summary, on a large store."""

import json
import operator
import time
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from .bench import Result, fresh
from .figure import Figure
from .site import Site
from .taskwell import Taskwell
from .wire import Client

REPEATS = 7
DEEP = "&cursor=DEEP"

# fill_varied.sql says what the store holds.
FILTERS = [
    "", "limit=1000", "since=RECENT", "since=OLD",
    *(f"state={state}" for state in ("Queued", "Running", "Unknown", "Succeeded", "Failed", "Cancelled")),
    "kind=echo", "kind=deliver", "kind=command", "to=s0", "to=s39", "to=nobody",
    "order_id=o2161", "order_id=none", "reason=http_503", "reason=tls_failed", "reason=none",
    "needs_person=true", "needs_person=true&limit=1000",
    "label=region:eu", "label=shop:7", "label=customer:77", "label=ticket:once", "label=no:such",
    "label=campaign:spring", "label=version:1", "label=shop:7&limit=1000",
    "label=region:eu&label=customer:77",
    "state=Succeeded&to=s0", "state=Failed&to=s39&reason=read_timeout&since=OLD",
    "state=Unknown&label=shop:7", "needs_person=true&to=s3&label=region:us", "kind=echo&label=customer:77",
    "finished_since=RECENT", "finished_since=RECENT&state=Failed&count=true",
    "finished_since=OLD&state=Failed",
    "finished_since=RECENT&to=s39", "command=none", "queue=none", "endpoint=none", "account=none", "after=t1",
    "parent=t1", "reason=blocked", "tenant=*", "tenant=*&state=Unknown",
    "count=true", "count=true&state=Failed", "count=true&state=Queued", "count=true&state=Succeeded",
    "count=true&to=s39", "count=true&label=shop:7", "count=true&needs_person=true",
    "limit=50" + DEEP, "state=Failed" + DEEP, "to=s39" + DEEP, "label=shop:7" + DEEP,
]


def days_ago(days: float) -> datetime:
    return datetime.now(timezone.utc) - timedelta(days=days)


def filled_in(path: str) -> str:
    cursor = f"{int(days_ago(27).timestamp() * 1e6)}:t".encode().hex()
    return (path.replace("DEEP", cursor)
            .replace("RECENT", days_ago(0.1).strftime("%FT%TZ"))
            .replace("OLD", days_ago(25).strftime("%FT%TZ")))


def request(client: Client, path: str) -> Result:
    began = time.perf_counter()
    reply = client.fetch("GET", filled_in(path))
    milliseconds = round(1000 * (time.perf_counter() - began), 1)
    return {"ms": milliseconds, "rows": len(json.loads(reply)["open" if path == "/summary" else "tasks"])}


def median_request(client: Client, path: str) -> Figure:
    replies = sorted((request(client, path) for _ in range(REPEATS)), key=operator.itemgetter("ms"))
    return Figure(path, "{ms} ms; {rows:,} rows", replies[REPEATS // 2])


def listing(site: Site) -> Iterator[Figure]:
    """every filter of GET /tasks, and GET /summary, on a large store"""
    with fresh(site, Taskwell) as bench:
        bench.server.database.run_script("fill_varied.sql", tasks=site.options.tasks)
        bench.server.database.bring_to_rest()
        client, meter, slowest = Client(bench.server.address), bench.meter(), 0.0
        for path in ["/summary", *(f"/tasks?{query}" for query in FILTERS)]:
            yield (figure := median_request(client, path))
            slowest = max(slowest, figure.result["ms"])
        yield Figure("the slowest listing", "{ms} ms", {"ms": slowest, "cpu_pct": meter.percentages()})
