"""Measures the dashboard. Build first with `cargo build --release`, and install `wrk`.

python3 benches/dashboard.py ARENA   its index, repeated under new names to hold 10,000 duels
python3 benches/dashboard.py large   a rank duel of 50,000 queries, hidden and then revealed
"""

from __future__ import annotations

import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from growth import WORDS, dethrone, write
from measure import BINARY, ROOT

DUELS, RECORDS_PER_PART = 10_000, 1_000


def lengthen(ledger: Path) -> list[int]:
    """Returns the numbers of the duels' records. The result shows well, but does not verify."""
    parts = sorted(ledger.glob("index-*.jsonl"))
    played = [line for part in parts for line in part.read_text().splitlines(keepends=True)]
    kinds = [json.loads(line)["kind"] for line in played]
    copies = -(-DUELS // kinds.count("duel"))
    lines = [
        line.replace('"entrant":"', f'"entrant":"{copy}-')
        for copy in range(copies)
        for line in played
    ]
    for number, start in enumerate(range(0, len(lines), RECORDS_PER_PART)):
        part = ledger / f"index-{number:04}.jsonl"
        part.write_text("".join(lines[start : start + RECORDS_PER_PART]))
    return [seq for seq, kind in enumerate(kinds * copies, 1) if kind == "duel"]


def show_pages(server: HTTPConnection, name: str, paths: Iterable[str]) -> None:
    times, largest = [], 0
    for path in paths:
        start = time.perf_counter()
        server.request("GET", path)
        reply = server.getresponse()
        body = reply.read()
        times.append((time.perf_counter() - start) * 1000)
        largest = max(largest, len(body))
        if reply.status != 200 or b'role="alert"' in body:
            sys.exit(f"{path} did not render whole")
    speed = f"median {statistics.median(times):.1f} ms   slowest {max(times):.1f} ms"
    print(f"{name:<24} {speed}   largest {largest / 1000:.0f} kB")


@contextmanager
def serving(ledger: str) -> Iterator[tuple[str, HTTPConnection]]:
    """Gives a server's address and a connection to it, and prints its peak memory at the end."""
    command = [BINARY, "serve", "--arena", ledger, "--listen", "127.0.0.1:0"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            url = process.stdout.readline().split()[-1]
            print(f"listening after {time.perf_counter() - start:.2f} s")
            time.sleep(1)
            yield url, HTTPConnection(url.removeprefix("http://"))
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
            print(f"peak memory {peak * 1024 / 1e6:.0f} MB")
        finally:
            process.terminate()


def many(arena: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        duels = lengthen(shutil.copytree(Path(arena, "ledger"), Path(folder, "ledger")))
        latest = duels[-200:]
        with serving(f"{folder}/ledger") as (url, server):
            show_pages(server, "home", ["/"] * 200)
            show_pages(server, "history", (f"/history/{n}.html" for n in range(1, 201)))
            show_pages(server, "entrants", (f"/entrants/{n}.html" for n in range(1, 101)))
            show_pages(server, "standings", ["/standings.html"] * 20)
            show_pages(server, "a duel, first visit", (f"/duel/{n}.html" for n in latest))
            show_pages(server, "a duel, again", [f"/duel/{latest[-1]}.html"] * 200)
            show_pages(server, "an entry and its diff", (f"/entry/{n}.html" for n in latest))
            show_pages(server, "rules", ["/rules.html"] * 200)
            subprocess.run(["wrk", "-t1", "-c32", "-d10s", url], check=True)


def large() -> None:
    def visit(seq: int) -> None:
        later = [f"duel/{seq}-all-{page}" for page in range(2, 100, 5)]
        with serving("arena") as (_, server):
            show_pages(server, "first visit", [f"/duel/{seq}.html"])
            show_pages(server, "again", [f"/duel/{seq}.html"] * 9)
            show_pages(server, "later pages", (f"/{page}.html" for page in later))
            show_pages(server, "JSON", (f"/api/{page}.json" for page in later))

    dice, asked = random.Random(1), range(50_000)
    texts = [dice.choices(WORDS[:3000], k=10) for _ in range(2000)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        documents = ({"_id": f"d{n}", "text": " ".join(text)} for n, text in enumerate(texts))
        write("beir/corpus.jsonl", documents)
        words = ([dice.choice(texts[n % 2000]), *dice.choices(WORDS[:3000], k=2)] for n in asked)
        queries = ({"_id": f"q{n}", "text": " ".join(each)} for n, each in enumerate(words))
        write("beir/queries.jsonl", queries)
        write("beir/qrels/test.tsv", (f"q{n}\td{n % 2000}\t1" for n in asked))
        write("plain.yaml", ["retrieval: {rerank: {enabled: false}}"])
        dethrone("init arena --lane rank --corpus beir")
        dethrone("submit plain.yaml --entrant alder --arena arena")
        dethrone(f"submit {ROOT}/examples/rank/kit --entrant birch --arena arena")
        dethrone("run --drain --arena arena")
        seq = json.loads(Path("arena/ledger/head.json").read_text())["seq"]
        visit(seq)
        dethrone("season --close --reveal --arena arena")
        visit(seq)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    elif sys.argv[1] == "large":
        large()
    else:
        many(sys.argv[1])
