"""The operator's `KATA_SN22_*` variables and challenge config, as `dethrone` options."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping
from typing import Any

from .binary import LaneError

PREFIX = "KATA_SN22_"
TASK_COUNT, RESULT_COUNT, JOB_COUNT = 60, 10, 8


def text(name: str) -> str:
    return os.environ.get(PREFIX + name, "").strip()


def required(name: str) -> str:
    if not text(name):
        raise LaneError(f"{PREFIX}{name} is not set")
    return text(name)


def choice(name: str, *values: str) -> str:
    """The first value is the default."""
    value = text(name).lower() or values[0]
    if value not in values:
        raise LaneError(f"{PREFIX}{name} must be one of {', '.join(values)}")
    return value


def switch(name: str) -> bool:
    off, on = ("0", "false", "no", "off"), ("1", "true", "yes", "on")
    return choice(name, *off, *on) in on


def options(**variables: str) -> list[str]:
    """`--some-option=VALUE` for each `some_option="NAME"` whose variable is set."""
    given = {option.replace("_", "-"): text(name) for option, name in variables.items()}
    return [f"--{option}={value}" for option, value in given.items() if value]


def in_rooms() -> bool:
    return choice("EXECUTION_BACKEND", "tee", "sandbox") == "tee"


def is_live() -> bool:
    modes = ("live", "recorded") if in_rooms() else ("recorded", "live")
    live = choice("VERIFICATION_MODE", *modes) == "live"
    if live and not in_rooms():
        raise LaneError(f"the sandbox backend needs {PREFIX}VERIFICATION_MODE=recorded")
    if is_official() and not live:
        raise LaneError(f"the tee backend needs {PREFIX}VERIFICATION_MODE=live")
    return live


def is_official() -> bool:
    return in_rooms() and not switch("STAGING")


def attempts() -> int:
    return int(choice("ROOM_MAX_ATTEMPTS", "3", "1", "2", "4", "5"))


def first_wait() -> float:
    try:
        return min(max(0.0, float(text("ROOM_RETRY_BASE_SECONDS") or 2)), 15)
    except ValueError:
        raise LaneError(f"{PREFIX}ROOM_RETRY_BASE_SECONDS must be a number") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the `--sn22-*` options of `kata challenge`."""
    for option, only in (("task-count", TASK_COUNT), ("max-results", RESULT_COUNT)):
        parser.add_argument(f"--sn22-{option}", type=int, default=only, help=f"Must be {only}.")
    for option in ("max-provider-calls", "max-tokens", "max-wall-seconds"):
        explanation = "Has no effect, since the scorer's policy fixes each task's quota."
        parser.add_argument(f"--sn22-{option}", type=int, help=explanation)


def challenge_config(args: argparse.Namespace) -> dict[str, int]:
    """The challenge config that those options stand for."""
    return {
        "task_count": getattr(args, "sn22_task_count", TASK_COUNT),
        "max_results": getattr(args, "sn22_max_results", RESULT_COUNT),
    }


def question_pool(config: Mapping[str, Any]) -> str:
    """Its path, or nothing for the built-in questions. Also checks the rest of `config`."""
    for name, only in (("task_count", TASK_COUNT), ("max_results", RESULT_COUNT)):
        if config.get(name) not in (None, only):
            raise LaneError(f"{name} must be {only}: any other number is a different contest")
    if not is_live():
        return ""
    name = str(config.get("question_pool") or "production")
    if name != "production":
        return name
    return required("QUESTION_POOL") if is_official() else text("QUESTION_POOL")


def models() -> list[str]:
    return options(
        summary_model="SUMMARY_MODEL",
        summary_request="SUMMARY_REQUEST",
        judge_model="JUDGE_MODEL",
        judge_request="JUDGE_REQUEST",
    )


def trust() -> list[str]:
    measurements = f"{text('ROOM_MEASUREMENTS')},{text('ROOM_MEASUREMENT')}".replace(",", " ")
    trusted = measurements.split() if switch("TRUST_ROOM_HOST") else []
    if is_official() and not trusted and not text("ROOM_POLICY"):
        raise LaneError(
            f"set {PREFIX}ROOM_POLICY to a file of approved rooms. Any TDX machine can claim a "
            f"measurement, so {PREFIX}ROOM_MEASUREMENTS counts only with {PREFIX}TRUST_ROOM_HOST=1"
        )
    return [
        # Or a change of key would zero a King who has had no chance to reseal.
        f"--sealing-key={required('ROOM_KEY')}",
        *options(policy="ROOM_POLICY", pccs="PCCS_URL"),
        *(f"--measurement={measurement}" for measurement in trusted),
        *(["--trust-room-host"] if trusted else []),
        *([] if is_official() else ["--allow-development"]),
    ]


def duel(config: Mapping[str, Any]) -> list[str]:
    pool = question_pool(config)
    if is_official():
        required("UPSTREAM")
    chosen = options(upstream="UPSTREAM")
    if is_live():
        chosen += ["--live", *models(), *([f"--questions={pool}"] if pool else [])]
    else:
        chosen += options(corpus="CORPUS")
    if in_rooms():
        chosen += [f"--room={required('ROOM_URL')}", *trust()]
        chosen += ["--allow-insecure-room"] if switch("ALLOW_INSECURE_ROOM_URL") else []
    return chosen
