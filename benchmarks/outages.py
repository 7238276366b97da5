"""Kills, freezes and restarts one of three RTSP cameras' servers, again and again.

    python benchmarks/outages.py --rounds 20

It needs MediaMTX, on the PATH or in .tools/bin. Time-outs are the defaults, and each outage lasts long enough
for the back-off to reach its longest delay.
"""

import argparse
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.support.cameras import PASSWORD  # noqa: E402
from tests.support.outages import OTHERS, RATE, run_outages  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument(
        "--down-for", type=float, default=8, help="seconds, once the camera has been given up"
    )
    options = parser.parse_args()
    mediamtx = shutil.which("mediamtx") or shutil.which("mediamtx", path=ROOT / ".tools" / "bin")
    if not mediamtx:
        sys.exit("MediaMTX was not found; docs/development.md says how to install it")
    with tempfile.TemporaryDirectory(prefix="hogd-benchmark-") as folder:
        outcome = run_outages(mediamtx, Path(folder), options.rounds, down_for=options.down_for)

    for (fault, seen), seconds in zip(outcome.outages, outcome.recoveries, strict=True):
        print(f"{fault:10} back after {seconds:4.1f} s; last cause: {seen[-1][1]}")
    print(f"slowest return: {max(outcome.recoveries):.1f} s")
    for name in OTHERS:
        frames = outcome.listener.frames[name][RATE:]  # Those that piled up while it connected are skipped.
        missing = frames[-1]["frame"] - frames[0]["frame"] + 1 - len(frames)
        pause = max(b["time"] - a["time"] for a, b in pairwise(frames))
        print(f"{name}: {len(frames)} frames, {missing} missing, longest pause {pause:.2f} s")
    for name, counts in (("threads", outcome.threads), ("descriptors", outcome.descriptors)):
        print(f"{name}: {counts[0]} at first, {counts[-1]} at last, {max(counts)} at most")
    print(f"log: {len(outcome.log.splitlines())} lines, password shown: {PASSWORD[:4] in outcome.log}")
    print(f"exit status, with that server frozen: {outcome.exit_status}")


if __name__ == "__main__":
    main()
