"""A daemon's settings, and the ways in which they differ from the other's while a change is rolled out."""

import base64
import configparser
import math
import os
import time
from pathlib import Path

from .drafts import ORDER_SUPPLIERS, TENANTS
from .history import STRAGGLE
from .wire import token_of

MAX_ACTIVE = 16
RESERVE = MAX_ACTIVE // 4
GUESTS = [f"guest{index}" for index in range(RESERVE + 1)]  # tenants whose lanes hold no slot
PASSWORD = "torture"  # the database's: a daemon with commands refuses a server that they could enter
CALLBACK_SECRET = b"what the supplier signs its callbacks with"
ENVIRONMENT = os.environ | {f"TOKEN_{tenant}": token_of(tenant) for tenant in (*TENANTS, *GUESTS)}
ENVIRONMENT |= {"PGPASSWORD": PASSWORD, "SECRETS_KEY": "only for the torture run, on loopback"}
ENVIRONMENT |= {"CALLBACK_SECRET": f"whsec_{base64.b64encode(CALLBACK_SECRET).decode()}"}

SUPPLIER_TIMES = """connect_timeout = 300ms
read_timeout = 500ms
window = 2s
retry_schedule = 100ms, 300ms, 1s, 2s, 3s"""

# `settle` is longer than any freeze: a worker frozen in the instant before it writes sends that much late.
SETTINGS = """[server]
listen = 127.0.0.1:{port}
db_url = {db_url}
state_dir = {home}
log_file = {home}/log
lease = 1s
db_timeout = 2s
grace = 500ms
secrets_key = env:SECRETS_KEY
endpoint_networks = 127.0.0.0/8

[tenant.shop]
token = env:TOKEN_shop
suppliers = *
commands = *
endpoints = yes
admin = yes

[tenant.kiosk]
token = env:TOKEN_kiosk
suppliers = *
commands = *
endpoints = yes

[supplier.remembers]
url = {careful}/orders
query_url = {careful}/orders/by-key/{{key}}
key_retention = forever
{times}

[supplier.unaskable]
url = {careful}/orders
key_retention = forever
{times}

[supplier.forgets]
url = {careless}/orders
query_url = {careless}/orders/by-key/{{key}}
settle = 4s
{times}

[supplier.silent]
url = {careless}/orders
{times}

[supplier.calls]
url = {careless}/orders
header.Supplier-Id = calls
confirmed_values = shipped
rejected_values = declined
callback_secret = env:CALLBACK_SECRET
callback_at = /data
callback_within = 2s
{times}

[supplier.hook]
contract = webhook
url = {careful}/webhook
{times}

[command.once]
argv = {folder}/command

[command.again]
argv = {folder}/command
idempotent = yes
"""


class Settings:
    def __init__(self, path: Path, values: dict[str, object]) -> None:
        self.path = path
        self.values = values
        self.lacked_until: dict[str, float] = {}  # for the name of a tenant, supplier or command
        self.write()

    def write(self, without: str = "", moved: bool = False) -> None:
        """`without` is a section to leave out. `moved` sends all orders to a supplier that knows none of the
        others' keys, and remembers its own."""
        file = configparser.ConfigParser(interpolation=None)
        file.read_string(SETTINGS.format(times=SUPPLIER_TIMES, **self.values))
        file.read_dict({f"tenant.{guest}": {"token": f"env:TOKEN_{guest}"} for guest in GUESTS})
        if file.remove_section(without):
            self.lacked_until[without.partition(".")[2]] = math.inf
        for name in ORDER_SUPPLIERS if moved else ():
            supplier = file[f"supplier.{name}"]
            supplier["url"] = f"{self.values['elsewhere']}/orders"
            supplier["key_retention"] = "forever"
            if "query_url" in supplier:
                supplier["query_url"] = supplier["url"] + "/by-key/{key}"
        with open(self.path.with_suffix(".new"), "w") as text:
            file.write(text)
        os.rename(text.name, self.path)

    def note_whole_again(self) -> None:
        latest = time.monotonic() + STRAGGLE
        self.lacked_until = {name: min(until, latest) for name, until in self.lacked_until.items()}

    def may_have_lacked(self, name: str, since: float) -> bool:
        return self.lacked_until.get(name, 0) >= since
