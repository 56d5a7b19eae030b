"""Customers' endpoints, the application that sends them events, and what they were promised.

Both tenants use the same names for their endpoints, accounts and sequences."""

import asyncio
import base64
import contextlib
import hmac
import itertools
import json
import math
import random
import time
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatch

from .drafts import TENANTS, id_of, number_of, tenant_of
from .flows import Shopper
from .history import CANCEL_ASKED, History
from .record import Record
from .servers import reserve_port, within

ENDPOINTS = {  # the account and the pattern of each
    "all-of-a": ("a", "*"),
    "orders-of-a": ("a", "order.*"),
    "all-of-b": ("b", "*"),
    "own": (None, "*"),
}
TYPES = ("order.paid", "order.sent", "user.left")


def secret_of(tenant: str, name: str) -> bytes:
    return f"the secret of {tenant}'s {name}".ljust(32).encode()


def audience_of(draft: str) -> set[str]:
    event = json.loads(draft)
    return {
        name
        for name, (account, pattern) in ENDPOINTS.items()
        if account == event.get("account") and fnmatch(event["type"], pattern)
    }


@dataclass
class Arrivals:
    """Of one event at one endpoint."""

    first_at: float = field(default_factory=time.time)
    accepted_at: float = math.inf
    webhook_ids: set[str] = field(default_factory=set)


class Receiver:
    """Serves all the endpoints. Now and then it refuses an event, or takes it and hangs up."""

    def __init__(self, history: History, seed: int) -> None:
        self.history = history
        self.dice = random.Random(f"receiver {seed}")
        self.port = reserve_port()
        self.arrivals: dict[tuple[str, str], Arrivals] = defaultdict(Arrivals)

    async def start(self) -> asyncio.Server:
        return await asyncio.start_server(self.serve, "127.0.0.1", self.port)

    def receive(self, path: str, headers: dict[str, str], body: bytes) -> bool:
        _, tenant, name = path.split("/")
        event = json.loads(body)["event"]
        number = number_of(event)
        if tenant != tenant_of(number) or name not in audience_of(self.history.composed[number]):
            self.history.violate("an event reached the wrong endpoint", f"{event} at {path}")
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        signature = base64.b64encode(hmac.digest(secret_of(tenant, name), signed, "sha256")).decode()
        if f"v1,{signature}" not in headers["webhook-signature"].split():
            self.history.violate("an event had the wrong signature", f"{event} at {path}")

        arrivals = self.arrivals[event, name]
        arrivals.webhook_ids.add(headers["webhook-id"])
        if accepts := self.dice.random() < 0.93:
            arrivals.accepted_at = min(arrivals.accepted_at, time.time())
        return accepts

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            while True:
                request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                body = await reader.readexactly(int(headers["content-length"]))
                status = "200 OK" if self.receive(request.split()[1], headers, body) else "500 Not Now"
                if self.dice.random() < 0.02:
                    return
                writer.write(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n".encode())


class Publisher(Shopper):
    async def put(self, receiver: Receiver, tenant: str, name: str) -> bool:
        account, pattern = ENDPOINTS[name]
        endpoint = {
            "url": f"http://127.0.0.1:{receiver.port}/{tenant}/{name}",
            "account": account,
            "events": [pattern],
            "secret": f"whsec_{base64.b64encode(secret_of(tenant, name)).decode()}",
            "retry_schedule": ["50ms"] * 10 + ["1s"] * 20,
        }
        reply = await self.request(tenant, "PUT", f"/endpoints/{name}", json.dumps(endpoint))
        return reply.status in (200, 201)

    async def begin(self, receiver: Receiver) -> None:
        for tenant, name in itertools.product(TENANTS, ENDPOINTS):
            if not await within(20, lambda: self.put(receiver, tenant, name)):
                raise RuntimeError(f"could not put the endpoint {name}")

    def compose_event(self, tenant: str, account: str | None, sequence: str) -> int:
        number = self.history.new_task(tenant)
        event = {"id": id_of(number), "kind": "event", "type": self.dice.choice(TYPES), "account": account}
        event["sequence"] = sequence
        self.history.composed[number] = json.dumps(event | {"payload": {"event": id_of(number)}})
        return number

    async def publish(self, receiver: Receiver, over: asyncio.Event) -> None:
        while not over.is_set():
            tenant, account = self.dice.choice(TENANTS), self.dice.choice(("a", "a", "b", "nobody", None))
            sequence = f"events-{int(time.time())}-{self.dice.randrange(4)}"
            await self.submit_in_line(tenant, lambda: self.compose_event(tenant, account, sequence))
            await self.put(receiver, tenant, self.dice.choice(list(ENDPOINTS)))
            await asyncio.sleep(self.dice.uniform(0, 0.4))


def check_deliveries(record: Record, receiver: Receiver) -> None:
    made: dict[str, set[str]] = defaultdict(set)
    for task_id, life in record.lives.items():
        event, _, name = task_id.partition("~to~")
        if name:
            made[event].add(name)
            record.figures["webhooks"] += 1
            arrivals = receiver.arrivals.get((event, name), Arrivals())
            if life.state != "Succeeded" or arrivals.accepted_at == math.inf:
                record.violate("an event did not reach its endpoint", f"{task_id} {life}")
            if len(arrivals.webhook_ids) > 1 + len(record.losses(event)):
                record.violate("an event came under two webhook-ids", f"{task_id} {arrivals}")
    for row in record.rows():
        if row.lane == "event" and row.state != "Cancelled":
            audience = audience_of(record.history.composed[number_of(row.id)])
            if made[row.id] != audience or row.result != str(len(audience)):
                record.violate("an event lacks a delivery, or has one too many", f"{row} {made[row.id]}")
    for event, name in receiver.arrivals:
        if name not in made[event] and not record.was_rewound(event):
            record.violate("there is an effect without a task", f"{event} at {name}")


def check_order(record: Record, receiver: Receiver, first: str, second: str) -> None:
    """The first must have been accepted before the second arrives, unless it was lost or cancelled."""
    if record.life(first).state != "Succeeded" or record.losses(first):
        return
    if record.history.flags[number_of(first)] & CANCEL_ASKED:
        return
    for name in ENDPOINTS:
        earlier, later = receiver.arrivals.get((first, name)), receiver.arrivals.get((second, name))
        if earlier and later and later.first_at < earlier.accepted_at:
            record.violate("events arrived out of sequence", f"{first} {earlier}, {second} {later} at {name}")


def audit_endpoints(record: Record, receiver: Receiver) -> None:
    check_deliveries(record, receiver)
    for line in record.history.lines:
        for first, second in itertools.combinations(line, 2):
            check_order(record, receiver, first, second)
