"""Installs the peers, and a Node.js for them, outside the source tree."""

import filecmp
import os
import shutil
import sys
from pathlib import Path

from . import BENCH, Failure
from .processes import output_of

NODE_MAJOR = 24
QUIET = {"DO_NOT_TRACK": "1", "SCARF_ANALYTICS": "false"}


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "taskwell-peers"


def variables(folder: Path) -> dict[str, str]:
    return QUIET | {"PATH": f"{folder}/conda/bin:{os.environ['PATH']}"}


def has_node(folder: Path) -> bool:
    node = shutil.which("node", path=variables(folder)["PATH"])
    return node is not None and int(output_of([node, "-p", "parseInt(process.versions.node)"])) >= NODE_MAJOR


def install(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not has_node(folder):
        if not shutil.which("micromamba"):
            raise Failure(f"the peers need Node.js {NODE_MAJOR} on the PATH, or micromamba to fetch it")
        print(f"installing Node.js into {folder}", file=sys.stderr)
        output_of(
            ["micromamba", "create", "-yq", f"-p{folder}/conda", "-cconda-forge", f"nodejs={NODE_MAJOR}"]
        )

    wanted, installed = BENCH / "node/package.json", folder / "installed.json"
    if not installed.exists() or not filecmp.cmp(wanted, installed, shallow=False):
        print(f"installing the peers into {folder}", file=sys.stderr)
        shutil.copyfile(wanted, folder / "package.json")
        flags = "--ignore-scripts --no-audit --no-fund --no-update-notifier --no-package-lock".split()
        output_of(["npm", "install", f"--prefix={folder}", *flags], variables(folder))
        shutil.copyfile(wanted, installed)
