import ipaddress
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.commands import run_hogd
from tests.support.footage import plaza, write_video
from tests.support.ray_cluster import two_nodes

pytestmark = [pytest.mark.own_network, pytest.mark.slow]

CONFIG = """
streams:
  plaza:
    source: rtsp://camera.invalid/live
    model: opencv-people
    min_height: 80
    zones: {all: {polygon: [[0, 0], [1, 0], [1, 1], [0, 1]]}}
"""


def start_batch(*arguments, **keys):
    command = [sys.executable, "-m", "hogd", "batch", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **keys)


def wait_for_work(parent, batch):
    """Until a process under `parent` is writing a result. Gives all that are under it."""
    while batch.poll() is None:
        with suppress(psutil.Error):
            family = parent.children(recursive=True)
            if any(file.path.endswith(".partial") for each in family for file in each.open_files()):
                return family
        time.sleep(0.1)
    raise AssertionError(f"no work was seen: {batch.communicate()}")


def archive(folder, count):
    (folder / "in").mkdir()
    (folder / "hogd.yaml").write_text(CONFIG)
    for number in range(count):
        write_video(folder / "in" / f"cam{number}.mp4", plaza(20)[number:])
    return folder / "in", "-o", folder / "out", "--config", folder / "hogd.yaml"


def assert_equal_to_detect(folder):
    expected = {
        f"{video.stem}.jsonl": run_hogd("detect", video, "--config", folder / "hogd.yaml").output
        for video in (folder / "in").glob("cam*")
    }
    assert all("zone_left" in text for text in expected.values())
    assert {
        path.name: path.read_text()
        for path in (folder / "out").rglob("*")
        if path.is_file() and path.name != "ledger.jsonl"
    } == expected


def test_losing_a_node_loses_no_result(tmp_path):
    arguments = archive(tmp_path, 4)
    with two_nodes() as cluster:
        batch = start_batch(*arguments, "--address", cluster.address, env=cluster.environment)
        for process in [cluster.second_node, *wait_for_work(cluster.second_node, batch)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        output, errors = batch.communicate()
    assert (batch.returncode, len(output.splitlines())) == (0, 4), errors
    assert_equal_to_detect(tmp_path)
    again = run_hogd("batch", *arguments, "--address", cluster.address)  # which is gone by now
    assert again == (0, "", "0 analysed (0 frames), 4 already done, 0 failed\n")


def test_on_this_machine_it_stays_private_and_carries_on_past_a_bad_file(tmp_path):
    arguments = archive(tmp_path, 1)
    (tmp_path / "in" / "broken.mp4").write_text("not a video")
    batch = start_batch(*arguments, "--workers", 1)
    family = wait_for_work(batch, batch)
    hosts, programs = set(), set()
    for process in family:
        with suppress(psutil.Error):
            hosts |= {link.laddr.ip.removeprefix("::ffff:") for link in process.net_connections()}
            programs |= {Path(word).name for word in process.cmdline()[:3]}
    _, errors = batch.communicate()
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)
    assert "raylet" in programs
    assert "dashboard.py" not in programs
    assert batch.returncode == 2
    assert "broken.mp4: not a video" in errors
    assert_equal_to_detect(tmp_path)


def test_sigterm_leaves_no_part_of_a_result_and_no_process(tmp_path):
    batch = start_batch(*archive(tmp_path, 1), "--min-height", 24)  # slow enough to be caught at work
    family = wait_for_work(batch, batch)
    batch.terminate()
    _, errors = batch.communicate()
    assert (batch.returncode, errors) == (143, "")
    assert [path.name for path in (tmp_path / "out").rglob("*") if path.is_file()] == ["ledger.jsonl"]
    _, alive = psutil.wait_procs(family, timeout=30)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
