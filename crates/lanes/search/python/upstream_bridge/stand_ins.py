"""Modules that upstream imports but that scoring must never use."""

from __future__ import annotations

import importlib
import sys
import types
from typing import Any

MODULES = (
    "aiohttp",
    "aiosqlite",
    "apify_client",
    "bittensor",
    "bittensor.core",
    "bittensor.core.metagraph",
    "faker",
    "jsonpickle",
    "openai",
    "redis",
    "redis.asyncio",
    "starlette",
    "starlette.responses",
    "wandb",
)

_armed = False
_reached: list[str] = []


class Reached(BaseException):
    """Not an `Exception`, which upstream would swallow and turn into a score."""


def _refuse(name: str) -> None:
    if _armed:
        _reached.append(name)
        raise Reached(f"scoring reached the stand-in for {name}")


class _Placeholder:
    """May be named and constructed while upstream is imported, and not touched afterwards."""

    def __init__(self, *_: object, **__: object) -> None:
        _refuse(type(self).__name__)

    def __getattr__(self, name: str) -> Any:
        _refuse(f"{type(self).__name__}.{name}")
        raise AttributeError(name)


class _Module(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(f"{self.__name__}.{name}", (_Placeholder,), {})


class _SilentLog:
    def __getattr__(self, _: str) -> Any:
        return lambda *_, **__: None


def install() -> None:
    for name in MODULES:
        module = sys.modules[name] = _Module(name)
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
    pydantic = importlib.import_module("pydantic")
    synapse = pydantic.create_model(
        "Synapse", axon=(Any, None), dendrite=(Any, None), timeout=(float, 12.0)
    )
    real = {"logging": _SilentLog(), "Synapse": synapse, "StreamingSynapse": synapse}
    vars(sys.modules["bittensor"]).update(real)


def arm() -> None:
    """From now on, any use of a stand-in fails the job."""
    global _armed
    _armed = True


def assert_untouched() -> None:
    """`asyncio.gather` can hide even a `BaseException`, so the record is checked as well."""
    if _reached:
        raise Reached(f"scoring reached the stand-in for {_reached[0]}")
