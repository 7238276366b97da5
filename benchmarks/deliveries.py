"""Kills and restarts a broker, a webhook's receiver and the daemon, and checks that every alert arrives.

    python benchmarks/deliveries.py --rounds 10

It needs Mosquitto on the PATH. A clip plays in real time, and back-off and time-outs are the defaults.
"""

import argparse
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.delivery_faults import in_order_of_arrival, run_faults


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=10)
    rounds = parser.parse_args().rounds
    mosquitto = shutil.which("mosquitto") or sys.exit("Mosquitto was not found; apt install mosquitto")
    crashes = {rounds // 3, 2 * rounds // 3}
    with tempfile.TemporaryDirectory(prefix="hogd-benchmark-") as folder:
        outcome = run_faults(mosquitto, Path(folder), rounds, crashes)

    alerts = outcome.alerts
    print(f"{len(alerts)} alerts; broker and receiver killed {rounds} times, and the daemon {len(crashes)}")
    for name, ids in outcome.arrived.items():
        once = in_order_of_arrival(ids)
        missing, ordered = len(set(alerts) - set(ids)), once[: len(alerts)] == alerts
        print(f"{name}: {missing} missing, all in order: {ordered}, {len(ids) - len(once)} repeats")
    messages = [message for message, _, _ in outcome.frames]
    skipped = sum(b["frame"] - a["frame"] - 1 for a, b in pairwise(messages) if a["run"] == b["run"])
    print(f"{len(messages)} frames, {skipped} skipped")
    for name, wanted in (("servers up", False), ("servers down", True)):
        delays = [came - message["time"] for message, came, outage in outcome.frames if outage == wanted]
        median, high, worst = 1000 * np.percentile(delays, (50, 99, 100))
        print(f"{name}: frame to subscriber in {median:.0f} ms, {high:.0f} at p99, {worst:.0f} at worst")


if __name__ == "__main__":
    main()
