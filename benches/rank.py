"""Benchmarks of the rank lane. Build first: cargo build --release

python3 benches/rank.py duel BEIR_FOLDER RUN
python3 benches/rank.py eval        (in a Python that has pytrec-eval-terrier)
python3 benches/rank.py memory
"""

from __future__ import annotations

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measure import BINARY, ROOT, measure, show

KING, CHALLENGER = (str(ROOT / "examples/rank" / side) for side in ("king", "challenger"))
PEER = """
import json, sys, pytrec_eval
qrels = pytrec_eval.parse_qrel(open(sys.argv[1]))
run = pytrec_eval.parse_run(open(sys.argv[2]))
measures = {"ndcg_cut.10", "recip_rank", "recall.10,100", "P.10", "map"}
print(json.dumps(pytrec_eval.RelevanceEvaluator(qrels, measures).evaluate(run)))
"""


def printed(*command: str) -> Any:
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def duel(corpus: str, run: str) -> None:
    for name, first_stage in (("the run", ["--run", run]), ("BM25", [])):
        options = ["--lane", "rank", "--corpus", corpus, *first_stage, "--json"]
        played = printed(BINARY, "duel", KING, CHALLENGER, *options)
        print(name, played["king"]["score"], played["challenger"]["score"], played["units"])
        print(f"  standard error {played['standard_error']:.4f}, {played['outcome']}")
        show("  the examples", measure("duel", KING, CHALLENGER, *options, runs=7))
        idle = measure("duel", KING, KING, *options, runs=7)
        calls = 2 * sum(played["units"].values())
        print(f"  identity: {idle.cpu / calls * 1000:.2f} ms of CPU a call, all else included")


def evaluate() -> None:
    """7,000 queries of 1,000 results, with many ties, and grades from -1 to 3."""
    dice = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        qrels, run = Path(folder, "qrels"), Path(folder, "run")
        with qrels.open("w") as judged, run.open("w") as found:
            for query in range(7000):
                documents = dice.sample(range(9_000_000), 1005)
                for document in dice.sample(documents[:50] + documents[1000:], 20):
                    judged.write(f"{query} 0 {document} {dice.randint(-1, 3)}\n")
                for rank, document in enumerate(documents[:1000], 1):
                    found.write(
                        f"{query} Q0 {document} {rank} {30 / rank**0.1 + dice.random():.2f} t\n"
                    )
        ours = ("rank", "eval", "--qrels", str(qrels), "--run", str(run), "--json")
        show("dethrone", measure(*ours, runs=3))
        times = []
        for _ in range(3):
            start = time.perf_counter()
            theirs = printed(sys.executable, "-c", PEER, str(qrels), str(run))
            times.append(time.perf_counter() - start)
        print(f"pytrec_eval: wall {statistics.median(times):.3f} s")
        per_query = printed(BINARY, *ours)["per_query"]
    gaps = [
        abs(per_query[query][name] - value)
        for query in theirs
        for name, value in theirs[query].items()
    ]
    print(f"the largest of {len(gaps)} differences: {max(gaps):.1e}")


def memory() -> None:
    for wording in ([], ["--held-back"]):
        demo = (BINARY, "demo", "--lane", "rank", "--json", *wording)
        duels = [printed(*demo, "--seed", str(seed)) for seed in range(1, 21)]
        means = [
            statistics.mean(each[side]["score"] for each in duels)
            for side in ("king", "challenger")
        ]
        wins = sum(each["outcome"] == "dethroned" for each in duels)
        print(f"{wording}: king {means[0]:.3f}, challenger {means[1]:.3f}, {wins} of 20 won")


if __name__ == "__main__":
    if sys.argv[1:2] == ["duel"] and len(sys.argv) == 4:
        duel(*sys.argv[2:])
    else:
        {"eval": evaluate, "memory": memory}.get("".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
