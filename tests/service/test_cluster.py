import pytest
from hypothesis import given
from hypothesis import strategies as st

from hogd.service.workers.cluster.balance import Balance
from tests.support.commands import run_hogd
from tests.support.daemon import Daemon, stream, wait_until
from tests.support.failover import PASSWORD, ClusterTrial
from tests.support.ports import free_port


@pytest.mark.slow
@pytest.mark.own_network
def test_cameras_leave_a_node_that_is_cut_off_and_return_and_no_worker_outlives_the_daemon(tmp_path):
    with ClusterTrial(tmp_path, ["north", "south"], cameras=2) as trial:
        network, heard, first = trial.network, trial.heard, trial.places()
        (steady,) = (name for name, node in first.items() if node == "north")
        trial.daemon.wait_until(lambda: all(heard.events[name] for name in first), "visits")
        (stale,) = network.workers("south")

        network.cut_off("south")
        trial.wait_until_run_by("north")
        nodes = {node["name"]: (node["state"], node["cameras"]) for node in heard.statuses[-1]["nodes"]}
        assert nodes == {"north": ("up", 2), "south": ("down", 0)}
        network.let_back("south")
        trial.wait_until_run_by("north", "south")

        assert trial.places() == first
        assert stale not in network.workers("south")
        assert heard.status(steady)["reconnects"] == 0
        trial.check_messages()
        assert "running, 384x288 (on south)" in trial.daemon.output
        assert list(network.folder.glob("south.cache/hogd/shipped/*/mine.npz"))
        trial.daemon.process.kill()
        wait_until(lambda: not network.workers("north") + network.workers("south"), "the workers' end")
        assert b"CameraWorker" in network.logs()
        assert PASSWORD.encode() not in network.logs() + trial.daemon.output.encode()


def test_a_head_that_is_not_up_yet_is_worth_a_restart(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with Daemon(tmp_path, {"door": stream("rtsp://127.0.0.1/live")}, cluster={"address": address}) as daemon:
        assert daemon.wait() == 1
        assert daemon.output.endswith(f"hogd: no Ray cluster answers at {address}: Connection refused\n")


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("head.example", "head.example:6379"),
        ("ray://head.example:10001", "hogd.yaml:1"),
        ("head:x", "a port"),
    ],
)
def test_check_reads_the_heads_address(tmp_path, address, shown):
    (path := tmp_path / "hogd.yaml").write_text(
        f"cluster: {{address: '{address}'}}\ndevice: gpu\nstreams: {{door: {{source: 'rtsp://camera.invalid/'}}}}"
    )
    status, output, errors = run_hogd("check", path)
    assert (status == 0) == (address == "head.example")
    assert shown in output + errors


def test_cameras_are_shared_by_capacity_and_load():
    balance = Balance({"gpu": 8, "cpu": 2})
    assert [balance.add(1) for _ in range(10)].count("cpu") == 2
    balance = Balance({"old": 1, "new": 1})
    cameras = [("small", "old", 1), ("tiny", "old", 1), ("4k", "old", 9)]
    for _, place, load in cameras:
        balance.add(load, place)
    assert balance.even_out(cameras) == {"small": "new", "tiny": "new"}


@given(st.lists(st.integers(1, 16), min_size=1, max_size=5), st.lists(st.integers(0, 4), max_size=60))
def test_evening_out_leaves_no_node_a_camera_ahead_and_then_rests(capacities, homes):
    def evened(places):
        balance = Balance(dict(enumerate(capacities)))
        for place in places.values():
            balance.add(1, place)
        return places | balance.even_out([(name, place, 1) for name, place in places.items()])

    places = evened({str(number): home % len(capacities) for number, home in enumerate(homes)})
    counts = [list(places.values()).count(node) for node in range(len(capacities))]
    fullest = max(count / capacity for count, capacity in zip(counts, capacities, strict=True))
    assert all((count + 1.5) / capacity > fullest for count, capacity in zip(counts, capacities, strict=True))
    assert evened(places) == places
