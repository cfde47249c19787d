"""One large entry through the inbox. Build first: cargo build --release

python3 benches/uploads.py [MEGABYTES]
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import BINARY, measure, show

SUITE = """tasks = ["a"]
[evaluator]
command = ["sh", "-c", "echo '{\\"score\\": 1}' >$DETHRONE_OUT/result.json"]
[entry]
max_mib = 65536
"""


def peak_megabytes(process: subprocess.Popen[str]) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 // 10**6


def main(megabytes: int) -> None:
    Path("suite").mkdir()
    Path("suite/suite.toml").write_text(SUITE)
    options = ["--lane", "units", "--suite", "suite", "--registration", "open"]
    subprocess.run([BINARY, "init", "a", *options], check=True, capture_output=True)
    for name, size in (("small", 0), ("large", megabytes)):
        Path(name).mkdir()
        with Path(name, "weights.bin").open("wb") as file:
            file.writelines(os.urandom(10**6 if size else 1000) for _ in range(size or 1))
    run, serve = (
        subprocess.Popen(
            [BINARY, *words, "--arena", "a"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        for words in (["run"], ["serve", "--listen", "127.0.0.1:0"])
    )
    try:
        assert serve.stdout
        at = ("--arena", serve.stdout.readline().split()[-1])
        for name in ("small", "large"):
            show(
                f"submit --wait, {name}",
                measure("submit", name, "--entrant", name, "--wait", *at, runs=1),
            )
        for command in ("status", "standings", "explain"):
            show(command, measure(command, *at, runs=5))
        print(f"peaks: run {peak_megabytes(run)} MB, serve {peak_megabytes(serve)} MB")
    finally:
        run.terminate()
        serve.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {f"XDG_{name}_HOME": scratch for name in ("CONFIG", "CACHE")}
        main(int(sys.argv[1]) if sys.argv[1:] else 1000)
