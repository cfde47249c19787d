"""Benchmarks of the bench lane. Build first: cargo build --release

python3 benches/bench.py FOLDER        (which holds gsm8k/ and mmlu/)
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import BINARY, ROOT, measure, show


def epoch(data: str, miners: int) -> None:
    """Each miner answers 32 tasks."""
    with tempfile.TemporaryDirectory() as folder:
        arena, settings = ("--arena", folder), Path(folder, "dethrone.toml")
        init = (BINARY, "init", folder, "--lane", "bench", "--corpus", data)
        subprocess.run(init, check=True, capture_output=True)
        settings.write_text(settings.read_text().replace("# tasks = 8", "tasks = 16"))
        subprocess.run((BINARY, "run", "--drain", *arena), check=True, capture_output=True)
        contract = json.loads(Path(folder, "ledger/contract.json").read_text())["contract"]
        (materials,) = Path(folder).glob(f"ledger/materials/*/{contract['materials_sha256']}.json")
        fill = ("cargo", "bench", "-q", "-p", "dethrone-bench", "--bench", "fill", "--")
        subprocess.run((*fill, materials, f"{folder}/board", str(miners)), check=True, cwd=ROOT)
        verify = ("bench", "verify", *arena, "--json")
        rows = json.loads(subprocess.check_output((BINARY, *verify)))["miners"]
        passed = sum(row["reason"] == "ok" for row in rows)
        show(f"{miners} miners, of whom {passed} pass", measure(*verify, runs=7))
        show("  recorded in the ledger", measure("run", "--drain", *arena, runs=1))
        show("  audited", measure("verify", folder, runs=3))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for count in (256, 2560):
        epoch(sys.argv[1], count)
