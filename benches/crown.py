"""Measures crown rules on real offline duels. Build first with `cargo build --release`.

python3 benches/crown.py RULE CHALLENGER DUELS

RULE is `paired`, or `confirmed`, whose epochs also show what `higher` would do. CHALLENGER is
`copy`, `small` or `large`. Both sides are the starter with choices of their own, which a salt
decides, so a copy is as good as its King but scores differently. Each duel has its own world.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

from measure import BINARY, KING

CHOICES = '''
def luck(text):
    return __import__("zlib").crc32(f"{SALT} {text}".encode()) * 2654435761 % 2**32


def reworded(prompt):
    """The prompt, less one of its lower-case words."""
    words = prompt.split()
    dropped = min([word for word in words if word.islower()] or [""], key=luck)
    return " ".join(word for word in words if word != dropped)
'''
NOISY = [
    ("web_search(synapse.prompt,", "web_search(reworded(synapse.prompt),"),
    (
        "        if synapse.wants_summary:",
        "        sources = sorted(sources[:4], key=luck)\n        if synapse.wants_summary:",
    ),
]
CITES_TWO = ("sources[:3]", "sources[:2]")
SPLITS_SNIPPETS = ('[page.get("snippet", "")])', 'page["snippet"].split("..."))')
IMPROVEMENTS = {"copy": [], "small": [CITES_TWO], "large": [CITES_TWO, SPLITS_SNIPPETS]}


def write_agent(folder: Path, salt: str, changes: list[tuple[str, str]]) -> str:
    source = Path(KING, "agent.py").read_text()
    for old, new in NOISY + changes:
        if old not in source:
            sys.exit(f"the starter no longer has {old!r}")
        source = source.replace(old, new)
    folder.mkdir(exist_ok=True)
    (folder / "agent.py").write_text(f"{source}\nSALT = {salt!r}\n{CHOICES}")
    return str(folder)


def duel(folder: Path, rule: str, challenger: str, number: int) -> Any:
    seed = f"{rule} {challenger} {number}"
    king = write_agent(folder / "king", f"king {seed}", [])
    rival = write_agent(folder / "rival", f"rival {seed}", IMPROVEMENTS[challenger])
    options = ["--rule", rule, "--seed", seed, "--world", seed, "--json"]
    ran = subprocess.run([BINARY, "duel", king, rival, *options], capture_output=True, check=True)
    return json.loads(ran.stdout)


def show(rule: str, challenger: str, duels: list[Any]) -> None:
    epochs = [epoch for each in duels for epoch in each["epochs"]]
    crowned = sum(each["outcome"] == "dethroned" for each in duels)
    won = fmean(epoch["outcome"] == "dethroned" for epoch in epochs)
    leads = [lead for epoch in epochs for lead in epoch.get("leads", [])]
    if leads:
        spread = fmean(lead**2 for lead in leads) - fmean(leads) ** 2
        more = f"a unit's lead is {fmean(leads):+.3f}, with a deviation of {spread**0.5:.3f}"
    else:
        more = f"higher crowns {won:.1%} of those {len(epochs)} epochs"
    cost = f"{len(epochs) / len(duels):.1f} epochs each"
    print(f"{rule}, {challenger}: {crowned} of {len(duels)} crowned in {cost}; {more}", flush=True)


def main(rule: str, challenger: str, count: str) -> None:
    duels = []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(1, int(count) + 1):
            duels.append(duel(Path(folder), rule, challenger, number))
            if number % 10 == 0 or number == int(count):
                show(rule, challenger, duels)


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[2] not in IMPROVEMENTS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
