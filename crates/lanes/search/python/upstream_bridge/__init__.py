"""Runs the SN22 validator's own scoring code, confined, with its transports routed to dethrone.

The working folder holds the checkout's hash-verified files and the token table, and nothing else.
Nothing here computes a score: it builds upstream's inputs, answers its requests and watches it.
"""

from __future__ import annotations

import asyncio
import json
import os
import sys
import time
from typing import Any

from dethrone_host import Channel

from . import scoring, stand_ins, transports


def warm_up() -> None:
    """Imports upstream once, in the fork server."""
    checkout = os.getcwd()
    os.environ.update(
        TZ="UTC",
        TIKTOKEN_CACHE_DIR=os.path.join(checkout, "tiktoken-cache"),
        OPENBLAS_NUM_THREADS="1",
        PYDANTIC_DISABLE_PLUGINS="__all__",
    )
    time.tzset()
    # Unescaping a huge numeric reference would otherwise raise.
    sys.set_int_max_str_digits(0)
    sys.path.insert(0, checkout)
    stand_ins.install()
    transports.install()
    scoring.load()
    stand_ins.arm()


def serve(channel: Channel) -> None:
    """Does the one job that the supervisor sends. Any exception ends the process with no result."""

    def ask(message: dict[str, Any]) -> Any:
        channel.answer(json.dumps(message, allow_nan=False).encode())
        return channel.task()

    job = channel.task()
    if "standings" in job:
        result = scoring.combine(job["standings"])
    else:
        transports.connect(ask, job["seed"])
        result = asyncio.run(scoring.score_pool(job["cases"]))
    stand_ins.assert_untouched()
    ask({"result": result})
