"""A network namespace that has only loopback.

restate-server asks GitHub for its latest release at every start, whatever its settings say.
"""

import json
import os
import sys
from typing import NoReturn

from .processes import output_of


def is_isolated() -> bool:
    links = json.loads(output_of(["ip", "-json", "link", "show", "up"]))
    return all(link.get("ifname", "lo") == "lo" for link in links)


def start_again_isolated() -> NoReturn:
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "isolated"]
    os.execvp("unshare", ["unshare", "--net", *as_user, *with_loopback, sys.executable, *sys.argv])
