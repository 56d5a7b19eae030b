"""A supplier that only acknowledges an order and calls back later, and what its callbacks must do."""

import asyncio
import base64
import hmac
import json
import time
from typing import Any

from .clients import Client
from .drafts import CALLER, id_of, is_declined, number_of, tenant_of
from .flow_audit import CLOCK_ERROR
from .history import Heard
from .ledgers import Booking
from .record import Record
from .settings import CALLBACK_SECRET
from .wire import UNANSWERED

FALSE_REFERENCES = {
    "unproved": "a callback was believed without its proof",
    "stray": "a callback was taken for another order",
}


def proof_of(body: str, secret: bytes = CALLBACK_SECRET, age: int = 0) -> str:
    stamp = int(time.time()) - age
    signature = base64.b64encode(hmac.digest(secret, f"news.{stamp}.{body}".encode(), "sha256")).decode()
    return f"webhook-id: news\r\nwebhook-timestamp: {stamp}\r\nwebhook-signature: v1,{signature}\r\n"


def news_of(booking: Booking, status: str, **others: str | None) -> str:
    order = {"order_id": booking.order_id, "idempotency_key": booking.key, "status": status}
    members = order | {"supplier_order_id": booking.reference} | others
    return json.dumps({"data": {name: value for name, value in members.items() if value}})


class Caller(Client):
    """Tells of the orders in the ledgers: some never, some twice, and some after false news."""

    async def post(self, body: str, proof: str) -> int:
        return (await self.request("", "POST", f"/callbacks/{CALLER}", body, proof)).status

    async def tell(self, body: str) -> Heard:
        """Until a daemon has taken it. One whose settings lack the supplier answers 404."""
        while True:
            sent_at = time.time()
            status = await self.post(body, proof_of(body))
            if status == 200:
                return Heard(sent_at, time.time())
            if status > UNANSWERED and status not in (404, 503):
                self.history.violate("a request got a wrong answer", f"{body} {status}")
            self.change_sides()
            await asyncio.sleep(0.1)

    async def tell_unproved(self, booking: Booking) -> None:
        body = news_of(booking, "shipped", supplier_order_id="unproved")
        proofs = "", proof_of(body, b"another secret"), proof_of(body, age=900), proof_of("another body")
        status = await self.post(body, self.dice.choice(proofs))
        if status > UNANSWERED and status not in (401, 404, 503):
            self.history.violate(FALSE_REFERENCES["unproved"], f"{body} {status}")

    async def tell_stray(self, booking: Booking, **others: str | None) -> None:
        await self.tell(news_of(booking, "shipped", supplier_order_id="stray", **others))

    async def read(self, number: int) -> Any:
        return (await self.request(tenant_of(number), "GET", f"/tasks/{id_of(number)}")).body

    async def contradict(self, booking: Booking) -> None:
        """Only a task that has succeeded for good."""
        number, rewinds = number_of(booking.order_id), len(self.history.rewinds)
        if (await self.read(number)).get("state") != "Succeeded":
            return
        body = news_of(booking, "declined")
        is_lasting = not self.history.backup and len(self.history.rewinds) == rewinds
        if is_lasting and await self.post(body, proof_of(body)) == 200:
            task = await self.read(number)
            if "delivery" in task and len(self.history.rewinds) == rewinds:
                self.history.contradictions += 1
                if not task["delivery"].get("contradicted"):
                    self.history.violate("a conflicting callback left no mark", str(task))

    async def tell_of_own(self, booking: Booking) -> None:
        lot = self.dice.random()
        if lot < 0.1:
            await self.tell_unproved(booking)
        elif lot < 0.15:
            await self.tell_stray(booking, order_id="another")
        elif lot < 0.2:
            await self.tell_stray(booking, idempotency_key=booking.key[:-8] + "00000000")
        elif lot < 0.3:
            await self.tell(news_of(booking, "packing"))
        elif lot < 0.35:
            return

        status = "declined" if is_declined(booking.order_id) else "shipped"
        verdict = news_of(booking, status, idempotency_key=booking.key if self.dice.random() < 0.8 else None)
        self.history.verdicts[booking.order_id] = await self.tell(verdict)

        lot = self.dice.random()
        if lot < 0.1:
            await self.tell(self.dice.choice((verdict, news_of(booking, "packing"))))
        elif lot < 0.15 and status == "shipped" and "~" not in booking.order_id:
            await self.contradict(booking)

    async def call_back(self) -> None:
        """Until it is cancelled."""
        ledgers = self.cluster.ledgers
        while True:
            if not ledgers.untold:
                await asyncio.sleep(0.05)
                ledgers.catch_up()
            elif (booking := ledgers.untold.popleft()).supplier == CALLER:
                await self.tell_of_own(booking)
            elif self.dice.random() < 0.02:
                await self.tell_stray(booking)


def check_verdict(record: Record, order_id: str, heard: Heard) -> None:
    """A callback that got 200 has closed its order. After a restore or a second send, a refusal does not."""
    history, life = record.history, record.life(order_id)
    if any(lost.began_at < heard.answered_at and heard.sent_at < lost.ended_at for lost in history.rewinds):
        return
    if record.losses(order_id) or f"{order_id}~retry" in record.lives or record.losses(f"{order_id}~retry"):
        return
    if is_declined(order_id) and (life.was_held or order_id in history.forced_until):
        return
    record.figures["callbacks"] += 1
    if life.finished_at > heard.answered_at + CLOCK_ERROR:
        record.violate("a callback was answered but did not close its order", f"{order_id} {life} {heard}")


def audit_callbacks(record: Record) -> None:
    for row in record.rows():
        if row.result in FALSE_REFERENCES:
            record.violate(FALSE_REFERENCES[row.result], str(row))
    for order_id, heard in record.history.verdicts.items():
        check_verdict(record, order_id, heard)
    record.figures["conflicting callbacks"] = record.history.contradictions
