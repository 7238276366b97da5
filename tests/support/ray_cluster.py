"""A Ray cluster of two nodes with one core each, on loopback, in a process of its own."""

import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from hogd.offline.batch.cluster import PRIVATE_ENVIRONMENT, without_api_server


class TwoNodes(NamedTuple):
    address: str
    environment: dict
    """For a process that joins it."""
    second_node: psutil.Process


@contextmanager
def two_nodes():
    environment = (
        os.environ | PRIVATE_ENVIRONMENT | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
    )
    command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=root, env=environment, **pipes) as process:  # ends when its input does
        _, address, raylet = next(line for line in process.stdout if line.startswith("ready")).split()
        yield TwoNodes(address, environment, psutil.Process(int(raylet)))


def _serve():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
    with without_api_server():
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        second = cluster.add_node(**node)
        print("ready", cluster.address, second.all_processes["raylet"][0].process.pid, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _serve()
