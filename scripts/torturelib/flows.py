"""Applications that submit flows: checkouts, and tasks that take turns in a sequence."""

import asyncio
import json
import time
from collections.abc import Callable

from .clients import Application
from .drafts import CALLER, TENANTS, id_of, plain_draft
from .history import Checkout
from .wire import Reply

PAUSE = 0.25
TURNS = 8

# After a restore each order is asked about for seconds, one after another, unless its supplier cannot be.
PLAIN_ORDER = "deliver/unaskable"
TURN_LANES = ("echo", "echo", "fail", "wait", "wait", PLAIN_ORDER, PLAIN_ORDER, "job/again")


class Shopper(Application):
    def compose(self, tenant: str, lane: str, **fields: object) -> int:
        number = self.history.new_task(tenant)
        self.history.composed[number] = json.dumps(plain_draft(id_of(number), lane, self.dice) | fields)
        return number

    def perhaps_deadline(self) -> dict[str, object]:
        return {"deadline": f"{self.dice.choice((5, 50, 500, 2000))}ms"} if self.dice.random() < 0.1 else {}

    def compose_checkout(self, tenant: str) -> list[int]:
        charge = self.compose(tenant, PLAIN_ORDER)
        supplier = self.dice.choice(("remembers", "unaskable", "forgets", "forgets", "silent", CALLER))
        order = self.compose(tenant, f"deliver/{supplier}", after=[id_of(charge)], **self.perhaps_deadline())
        mail = self.compose(tenant, PLAIN_ORDER, after=[id_of(order)])
        pack = self.compose(tenant, "job/once", after=[id_of(order)])
        refund = self.compose(
            tenant,
            "deliver/silent",
            after={id_of(charge): "succeeded", id_of(order): "failed"},
            fill={"/payment": id_of(charge)},
        )
        close = self.compose(tenant, "echo", after={id_of(mail): "finished", id_of(refund): "finished"})

        self.add_to_payload(refund, payment=None)
        for number, share in (charge, 0.1), (order, 0.25):
            if self.dice.random() < share:
                self.add_to_payload(number, stub_fault="reject")
        self.history.checkouts.append(Checkout(id_of(charge), id_of(order), id_of(mail), id_of(refund)))
        return [charge, order, mail, pack, refund, close]

    def add_to_payload(self, number: int, **members: object) -> None:
        draft = json.loads(self.draft(number))
        draft["payload"] |= members
        self.history.composed[number] = json.dumps(draft)

    async def post_atomic(self, tenant: str, numbers: list[int], *more: str) -> Reply:
        with self.offering(*map(id_of, numbers)):
            drafts = "\n".join([*map(self.draft, numbers), *more])
            return await self.request(tenant, "POST", "/batch?atomic=true", drafts)

    async def submit_spoilt(self, tenant: str, numbers: list[int]) -> None:
        """Only the store can tell what is wrong with the last draft. None is marked as one that may exist."""
        stray = json.dumps({"id": id_of(self.history.new_task(tenant)), "text": "x", "after": ["nothing"]})
        self.history.expect(numbers[0], await self.post_atomic(tenant, numbers, stray), 400, 401)

    async def submit_atomic(self, tenant: str, numbers: list[int]) -> bool:
        """Says whether they are known to be committed."""
        self.history.atomic.append([id_of(number) for number in numbers])
        if self.dice.random() < 0.04:
            return await self.submit_by_sql(numbers)
        while True:
            began = time.monotonic()
            reply = await self.post_atomic(tenant, numbers)
            results = reply.body.get("results", [reply.body | {"status": reply.status}] * len(numbers))
            answers = list(zip(numbers, results, strict=True))
            if not any(self.is_lacking(result["status"], number, began) for number, result in answers):
                for number, result in answers:
                    self.history.submitted(number, result["status"], result.get("code"))
            if reply.status == 200 or self.dice.random() < 0.15:
                return reply.status == 200
            self.change_sides()
            await asyncio.sleep(self.dice.uniform(0.02, 0.3))

    async def check_out(self, tenant: str) -> None:
        numbers = self.compose_checkout(tenant)
        if self.dice.random() < 0.1:
            await self.submit_spoilt(tenant, numbers)
        else:
            await self.submit_atomic(tenant, numbers)
        await self.revisit(self.dice.choice(numbers))

    def compose_turn(self, tenant: str, sequence: str) -> int:
        """Priorities and delays would reorder them, if anything could."""
        fields = self.perhaps_deadline() | {"sequence": sequence, "priority": self.dice.randrange(-2, 3)}
        if self.dice.random() < 0.1:
            fields["delay"] = f"{self.dice.randrange(200)}ms"
        elif "deadline" in fields and self.dice.random() < 0.3:
            fields["delay"] = "400ms"  # so that even an idle daemon meets overdue tasks
        return self.compose(tenant, self.dice.choice(TURN_LANES), **fields)

    async def submit_in_line(self, tenant: str, compose: Callable[[], int]) -> None:
        """Each submit waits until the last is committed. Other clients may use the same sequence, and nothing
        says who is first among them."""
        line: list[str] = []
        self.history.lines.append(line)
        is_committed = True
        while is_committed and len(line) < TURNS:
            numbers = [compose() for _ in range(self.dice.choice((1, 1, 3)))]
            line += map(id_of, numbers)
            submit = self.submit_atomic(tenant, numbers) if numbers[1:] else self.submit(numbers[0])
            is_committed = await submit

    async def take_turns(self, tenant: str) -> None:
        sequence = f"turns-{int(time.time())}-{self.dice.randrange(4)}"
        await self.submit_in_line(tenant, lambda: self.compose_turn(tenant, sequence))

    async def shop(self, over: asyncio.Event) -> None:
        while not over.is_set():
            tenant = self.dice.choice(TENANTS)
            await (self.check_out(tenant) if self.dice.random() < 0.7 else self.take_turns(tenant))
            await asyncio.sleep(self.dice.uniform(0, 2 * PAUSE))
