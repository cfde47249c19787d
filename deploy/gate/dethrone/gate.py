"""The pull-request gate's three steps, which run in a checkout of the default branch.

`inspect` finds the entry and the champion, `score` plays them, and `report` tells the pull request.
Only the first and the last are given a token.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Optional

from github import GitHub
from repository import Challenge, Refused, challenge_of, fetch, write_out
from settings import GateError, Settings, read_settings

WORK = Path(os.environ["RUNNER_TEMP"], "dethrone")
MAX_LINES = 60
# What a new arena plays under, where a plain duel would not bound false crowns over a reign.
BOUNDING_RULES = {"search": ["--rule", "paired"], "rank": ["--spend", "reign"]}

# For each outcome, the commit's status and the scorecard's first sentence.
OUTCOMES = {
    "won": ("success", "The entry beats the champion."),
    "held": ("success", "The entry beats the champion, but screening wants a person to read it."),
    "lost": ("failure", "The entry does not beat the champion."),
    "refused": ("failure", "The entry was not scored."),
    "stale": ("failure", "The champion changed during the duel. Push again to be scored."),
    "error": ("error", "The gate could not play the duel, which is not the entry's fault."),
}


def find_challenge(github: GitHub, settings: Settings) -> Optional[Challenge]:
    """The challenge that the head makes to the default branch as it stands now."""
    base = fetch(f"refs/heads/{github.branch}", github.token)
    return challenge_of(base, fetch(github.head, github.token), settings)


def inspect(settings: Settings) -> None:
    """Writes out the two entries and the plan for their duel, and prints the entry's kind."""
    github = GitHub()
    try:
        challenge = find_challenge(github, settings) if github.pull_request() else None
    except Refused:
        challenge = None
    if challenge:
        write_out(challenge.king, WORK / "king")
        write_out(challenge.challenger, WORK / "challenger")
        plan = {
            "king": str(WORK / "king" / challenge.king.path),
            "challenger": str(WORK / "challenger" / challenge.challenger.path),
            "pairing": challenge.pairing,
            "try": max(1, github.runs_since(challenge.reign_began)),
        }
        (WORK / "plan.json").write_text(json.dumps(plan))
    print(f"kind={challenge.kind if challenge else 'none'}")


def dethrone(settings: Settings, *arguments: str) -> "subprocess.CompletedProcess[str]":
    corpus = ["--corpus", settings.corpus] if settings.corpus else []
    command = ["dethrone", *arguments, "--lane", settings.lane, *corpus]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8")
    if ran.returncode not in (0, 1):
        # As JSON it is one line, which the runner cannot take for a command of its own.
        raise GateError(f"dethrone {arguments[0]}: {json.dumps(ran.stderr[-2000:])}")
    return ran


def play(settings: Settings, plan: dict[str, Any]) -> tuple[str, list[str]]:
    """Screens the entry and plays its duel. It returns the outcome and the scorecard's lines."""
    king, challenger = plan["king"], plan["challenger"]
    check = dethrone(settings, "check", challenger, "--king", king, "--no-run", "--json")
    screening = json.loads(check.stdout)
    lines = [
        f"{finding['path']}: {finding['reason']}. {finding['remedy']}"
        for finding in screening["findings"][: MAX_LINES // 3]
        if finding["severity"] != "note"
    ]
    if check.returncode:
        return "refused", lines
    has_rule = any(option.startswith(("--rule", "--spend")) for option in settings.options)
    rule = [] if has_rule else BOUNDING_RULES.get(settings.lane, [])
    options = [*settings.options, *rule, "--try", str(plan["try"]), "--json"]
    duel = json.loads(dethrone(settings, "duel", king, challenger, *options).stdout)
    is_held = bool(lines)
    lines += [
        f"champion: {duel['king']['score']:.4f}",
        f"entry:    {duel['challenger']['score']:.4f}",
        f"try:      {plan['try']}",
        f"seed:     {duel['seed']}",
    ]
    lines += duel.get("figures", "").splitlines()
    lines += [f"{name}: {value}" for name, value in duel["labels"].items()]
    if duel["outcome"] != "dethroned":
        return "lost", lines
    return "held" if is_held else "won", lines


def score(settings: Settings) -> None:
    """Plays the planned duel, and both saves and prints its result."""
    plan = json.loads((WORK / "plan.json").read_bytes())
    outcome, lines = play(settings, plan)
    result = json.dumps({"pairing": plan["pairing"], "outcome": outcome, "lines": lines})
    (WORK / "result.json").write_text(result)
    print(f"result={result}")


def result_of(challenge: Challenge) -> tuple[str, list[str]]:
    """The outcome and the lines. Of a kit, only this job's own result is believed."""
    own = WORK / "result.json"
    try:
        result = json.loads(
            own.read_text() if challenge.kind == "kit" else os.environ["CODE_RESULT"]
        )
        if result["outcome"] not in OUTCOMES:
            return "error", []
        if result["pairing"] != challenge.pairing:
            return "stale", []
        return result["outcome"], [str(line) for line in result["lines"]]
    except (OSError, ValueError, LookupError, TypeError):
        return "error", []


def scorecard(sentence: str, lines: list[str]) -> str:
    """A comment in which the lines are an indented block, and so stay text."""
    plain = ("".join(c if c.isprintable() else " " for c in line[:500]) for line in lines)
    return f"**{sentence}**\n\n" + "".join(f"    {line}\n" for line in list(plain)[:MAX_LINES])


def report(settings: Settings) -> None:
    """Posts the scorecard and the status, and merges a winning kit if the settings say so."""
    github = GitHub()
    number = github.pull_request()
    if number is None:
        return
    try:
        challenge = find_challenge(github, settings)
    except Refused as refusal:
        announce(github, number, "refused", [str(refusal)])
        return
    if challenge is None:
        github.set_status("success", "This pull request enters nothing.")
        return
    outcome, lines = result_of(challenge)
    sides = f"{challenge.challenger.path} against {challenge.king.path} ({challenge.king.id[:12]})"
    announce(github, number, outcome, [sides, *lines])
    if outcome == "won" and challenge.kind == "kit" and settings.merge_kits:
        github.merge(number)


def announce(github: GitHub, number: int, outcome: str, lines: list[str]) -> None:
    state, sentence = OUTCOMES[outcome]
    github.comment(number, scorecard(sentence, lines))
    github.set_status(state, sentence)


if __name__ == "__main__":
    try:
        {"inspect": inspect, "score": score, "report": report}[sys.argv[1]](read_settings())
    except GateError as error:
        sys.exit(f"error: {error}")
