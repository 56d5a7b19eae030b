"""Customers' endpoints, and the application that sends them events.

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
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatch

from .clients import Client
from .drafts import TENANTS, id_of, number_of, tenant_of
from .flows import Shopper
from .history import MAY_EXIST, History
from .servers import reserve_port, within
from .wire import Reply

ENDPOINTS = {  # the account and the pattern of each
    "all-of-a": ("a", "*"),
    "orders-of-a": ("a", "order.*"),
    "all-of-b": ("b", "*"),
    "own": (None, "*"),
    "fickle": ("c", "*"),
}
FICKLE = "fickle"  # it has itself disabled now and then, and gets what it missed by replays
TYPES = ("order.paid", "order.sent", "user.left")
WAIT = "Prefer: wait=2\r\n"
LONGEST_REPLAY = 30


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
        self.is_fickle = True
        self.arrivals: dict[tuple[str, str], Arrivals] = defaultdict(Arrivals)

    async def start(self) -> asyncio.Server:
        return await asyncio.start_server(self.serve, "127.0.0.1", self.port)

    def receive(self, path: str, headers: dict[str, str], body: bytes) -> int:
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
        lot = self.dice.random()
        if lot < 0.07:
            return 500
        if lot < 0.17 and name == FICKLE and self.is_fickle:
            return 410
        arrivals.accepted_at = min(arrivals.accepted_at, time.time())
        return 200

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            while True:
                request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                body = await reader.readexactly(int(headers["content-length"]))
                status = self.receive(request.split()[1], headers, body)
                if self.dice.random() < 0.02:
                    return
                writer.write(f"HTTP/1.1 {status} As It Is\r\nContent-Length: 0\r\n\r\n".encode())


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
            tenant = self.dice.choice(TENANTS)
            account = self.dice.choice(("a", "a", "b", "c", "nobody", None))
            sequence = f"events-{int(time.time())}-{self.dice.randrange(4)}"
            await self.submit_in_line(tenant, lambda: self.compose_event(tenant, account, sequence))
            await self.put(receiver, tenant, self.dice.choice(list(ENDPOINTS)))
            await asyncio.sleep(self.dice.uniform(0, 0.4))


class Mender(Client):
    """Resumes the fickle endpoints, and replays what they missed."""

    async def replay(self, tenant: str, **fields: object) -> Reply:
        number = self.history.new_task(tenant)
        self.history.flags[number] |= MAY_EXIST
        self.history.replays.add(id_of(number))
        await self.request(tenant, "POST", f"/endpoints/{FICKLE}/resume")
        body = json.dumps({"id": id_of(number)} | fields)
        return await self.request(tenant, "POST", f"/endpoints/{FICKLE}/replay", body, WAIT)

    async def finds_nothing(self, tenant: str) -> bool:
        """After a long run, a replay of all events outlasts one wait."""
        task = (await self.replay(tenant)).body
        ends_at = time.monotonic() + LONGEST_REPLAY
        while task.get("state") in ("Queued", "Running") and time.monotonic() < ends_at:
            task = (await self.request(tenant, "GET", f"/tasks/{task['id']}", "", WAIT)).body
        return bool(task.get("result") == "0")

    async def has_replayed_all(self) -> bool:
        return all([await self.finds_nothing(tenant) for tenant in TENANTS])

    async def mend(self, over: asyncio.Event) -> None:
        while not over.is_set():
            await asyncio.sleep(0.5)
            tenant = self.dice.choice(TENANTS)
            if (await self.request(tenant, "GET", f"/endpoints/{FICKLE}")).body.get("state") == "disabled":
                self.history.decisions["resume of a disabled endpoint"] += 1
                await self.replay(tenant, since=(datetime.now(UTC) - timedelta(minutes=1)).isoformat())
