"""Three nodes and nine cameras: one node is killed, and another cut off and let back.

unshare -rn sh -c 'ip link set lo up && python -m benchmarks.failover'
"""

import tempfile
import time
from itertools import pairwise
from pathlib import Path

from tests.support.failover import ClusterTrial


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ClusterTrial(Path(folder), "abc", cameras=9) as trial:
        time.sleep(5)
        frames, first = trial.heard.frames, trial.places()
        start = {name: len(frames[name]) for name in first}
        steps = [
            ("a is killed", lambda: trial.network.kill("a"), "bc"),
            ("b is cut off", lambda: trial.network.cut_off("b"), "c"),
            ("b is let back", lambda: trial.network.let_back("b"), "bc"),
        ]
        for what, act, nodes in steps:
            before = {name: len(frames[name]) - 1 for name in first}
            act()
            seconds = trial.wait_until_run_by(*nodes)
            time.sleep(3)
            gaps = [
                b["time"] - a["time"] for name in first for a, b in pairwise(frames[name][before[name] :])
            ]
            print(f"{what}: all cameras run after {seconds:.1f} s; the longest gap is {max(gaps):.1f} s")
        trial.check_messages()
        for name in (name for name, node in first.items() if node == "c"):
            indices = [frame["frame"] for frame in frames[name][start[name] :]]
            wanted, reconnects = indices[-1] - indices[0] + 1, trial.heard.status(name)["reconnects"]
            print(f"{name}, on c throughout: {len(indices)} of {wanted} frames, {reconnects} reconnects")


if __name__ == "__main__":
    main()
