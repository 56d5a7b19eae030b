"""How a healthy supplier's orders fare, with default settings, beside work that would hold every slot."""

import dataclasses
import socket
import time
from collections.abc import Callable, Iterator

from . import Failure
from .bench import Bench, delivery, fresh
from .figure import LATENCY, Figure, measure
from .interfaces import BATCH_LIMIT, endless_wait
from .site import Site
from .taskwell import Taskwell
from .wire import Client, wait_until

TROUBLE = "trouble"
WEBHOOKS = 20
OTHER_TOKEN = "for-the-other-tenant-on-loopback"

NEIGHBOURS = """
[tenant.other]
token = file:{token_file}
suppliers = *

[command.slow]
argv = sleep 60
"""
WEBHOOK = """
[supplier.hook{number}]
contract = webhook
url = http://127.0.0.1:{port}/
"""


class Crowded(Taskwell):
    """It also has another tenant, a slow command, and webhooks whose port is `receiver`.

    That refuses connections until it is told to listen, and then takes them and never answers.
    """

    defaults = Taskwell.defaults | dict(untuned=1, commands=1)

    def settings_text(self) -> str:
        self.receiver = self.stack.enter_context(socket.socket())
        self.receiver.bind(("127.0.0.1", 0))
        port, token_file = self.receiver.getsockname()[1], self.home / "other.token"
        token_file.touch(0o600)
        token_file.write_text(OTHER_TOKEN)
        text = super().settings_text().replace("[server]", "[server]\ngrace = 100ms")  # for a quick end
        text += NEIGHBOURS.format(token_file=token_file)
        return text + "".join(WEBHOOK.format(number=number, port=port) for number in range(WEBHOOKS))

    def queue(self, count: int, draft: Callable[[str, int], object], as_other: bool = False) -> None:
        other = dataclasses.replace(self.address, headers={"Authorization": f"Bearer {OTHER_TOKEN}"})
        client = Client(other if as_other else self.address)
        drafts = [draft(f"{TROUBLE}-{number}", number) for number in range(count)]
        for first in range(0, count, BATCH_LIMIT):
            client.call("POST", "/batch", drafts[first:][:BATCH_LIMIT])


def to_webhooks(count: int) -> Callable[[str, int], object]:
    return lambda key, number: {"id": key, "kind": "deliver", "to": f"hook{number % count}", "payload": {}}


def hanging_webhooks(server: Crowded) -> None:
    server.receiver.listen(1024)
    server.queue(16, to_webhooks(2))


def slow_commands(server: Crowded) -> None:
    server.queue(16, lambda key, _: {"id": key, "kind": "command", "command": "slow", "payload": {}})


def waits(server: Crowded) -> None:
    server.queue(16, lambda key, _: endless_wait(key), as_other=True)


def silent_webhooks(server: Crowded) -> None:
    """Refused connections mark them down sooner than silence would. Only the probes meet the silence."""
    client = Client(server.address)

    def all_are_down() -> bool:
        suppliers = client.call("GET", "/suppliers")["suppliers"]
        return [supplier["health"]["sends"] for supplier in suppliers].count("down") == WEBHOOKS

    server.queue(50 * WEBHOOKS, to_webhooks(WEBHOOKS))
    wait_until("the webhooks to be down", all_are_down)
    server.receiver.listen(1024)


def queued_orders(server: Crowded) -> None:
    server.queue(2000, lambda key, _: delivery(key, "other"), as_other=True)


def beside_trouble(bench: Bench[Crowded], name: str) -> Figure:
    server = bench.server
    wait_until("the trouble", lambda: server.count(TROUBLE, "Running"))
    time.sleep(1)
    result = measure(server.site, name, LATENCY, bench.latency, "p99_ms").result
    result |= {"refused": result.pop("errors"), "held": server.count(TROUBLE, "Running")}
    if not result["held"]:
        raise Failure(f"{name} ended before the measurement did; ask for fewer samples or trials")
    return Figure(name, LATENCY + "; {refused} got 503; they hold {held} slots", result)


def neighbours(site: Site) -> Iterator[Figure]:
    """from submit to arrival at a healthy supplier, with default settings, beside each kind of trouble"""
    for name, begin, delay_ms in (
        ("two hanging webhooks", hanging_webhooks, 0),
        ("16 slow commands", slow_commands, 0),
        ("another tenant's 16 waits", waits, 0),
        (f"{WEBHOOKS} silent webhooks that are down", silent_webhooks, 0),
        ("another's 2,000 orders of 50 ms", queued_orders, 50),
    ):
        with fresh(site, Crowded, delay_ms=delay_ms) as bench:
            begin(bench.server)
            yield beside_trouble(bench, name)
