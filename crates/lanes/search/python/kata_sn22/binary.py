"""Calling `dethrone`."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from typing import Any, NamedTuple

SAID_NO, DEFERRED = 1, 3


class LaneError(RuntimeError):
    """The lane is misconfigured, or was given bad input. Nobody has won or lost."""


class Reply(NamedTuple):
    code: int
    document: Any
    diagnostics: str


def call(*arguments: str, allow: tuple[int, ...] = ()) -> Reply:
    """Raises `LaneError` on any exit code but 0 and those in `allow`."""
    # First on the path, so that the binary and upstream's packages are this environment's own.
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable)]
    path = os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)])
    binary = shutil.which(os.environ.get("DETHRONE_BINARY") or "dethrone", path=path)
    if binary is None:
        raise LaneError("cannot find dethrone. Install it, or set DETHRONE_BINARY")
    done = subprocess.run(
        [binary, *arguments],
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    diagnostics = done.stderr.strip()
    if done.returncode not in (0, *allow):
        raise LaneError(diagnostics or f"dethrone exited with {done.returncode}")
    return Reply(done.returncode, json.loads(done.stdout or "null"), diagnostics)
