"""A network on a live camera, in the real daemon."""

from tests.support.cameras import PASSWORD, USER, RtspServer
from tests.support.daemon import stream
from tests.support.networks import network, scene, write_video


def write_traffic(path):
    """In five seconds, a red box goes right and a blue one left. Then the road is empty for one."""
    places = [((10 + 4 * index, 20, 40, 60), (206 - 4 * index, 110, 40, 60)) for index in range(50)]
    return write_video(path, [scene((256, 192), *boxes) for boxes in places + [()] * 10])


def test_two_classes_are_counted_over_one_line_beside_people(start, find_program, tmp_path, clip):
    network(tmp_path / "traffic.onnx")
    with RtspServer(find_program("mediamtx"), tmp_path, write_traffic(tmp_path / "road.mp4")) as server:
        line = {"middle": {"from": [0.5, 0], "to": [0.5, 1]}}
        road = stream(server.url, username=USER, password=PASSWORD, model="traffic.onnx", lines=line)
        door = stream(clip, model="people", min_height=48, loop=True, max_fps=2)
        daemon, listener = start({"road": road, "door": door})

        def crossings():
            events = [event for event in list(listener.events["road"]) if event["type"] == "line_crossed"]
            return {(event["label"], event["direction"]) for event in events}

        daemon.wait_until(lambda: len(crossings()) >= 2, "a crossing of each class")
        (first, one_way), (second, other_way) = sorted(crossings())
        assert (first, second) == ("blue", "red") and one_way != other_way
        daemon.wait_until(lambda: any(each["detections"] for each in list(listener.frames["door"])), "people")
        assert {found["label"] for each in list(listener.frames["door"]) for found in each["detections"]} == {
            "person"
        }
        assert listener.wait_for_state("road", "running")["provider"] == "CPU"
        assert "provider" not in listener.status("door")
        assert daemon.reload().endswith("no stream changed")
        assert daemon.terminate() == 0
