import dataclasses
from itertools import pairwise

from hogd.models.files import load_model, save_model
from tests.support.cameras import PASSWORD
from tests.support.daemon import stream

EVERYWHERE = {"all": {"polygon": [[0, 0], [1, 0], [1, 1], [0, 1]]}}


def visits(listener, name):
    types = [event["type"] for event in listener.events[name] if event.get("zone") == "all"]
    return types.count("zone_entered"), types.count("zone_left")


def test_only_what_changed_is_touched(start, clip, cameras):
    watched = stream(cameras.url(), min_height=48, zones=EVERYWHERE)
    streams = {"kept": stream(clip, loop=True), "changed": watched, "removed": watched}
    daemon, listener = start(streams)
    for name in ("changed", "removed"):
        listener.wait_for_status(name, lambda status: status["occupancy"].get("all"), "someone in the zone")

    daemon.configure({"kept": streams["kept"], "changed": stream(cameras.url()), "added": streams["kept"]})
    assert daemon.reload().endswith("reloaded: added added; restarted changed; removed removed")
    daemon.wait_until(lambda: "occupancy" not in listener.frames["changed"][-1], "the restarted stream")
    for name in ("kept", "changed", "added"):
        listener.wait_for_frames(name, 5)
    daemon.wait_until(lambda: not listener.status("removed"), "the removed stream to leave the status")

    for name in ("changed", "removed"):
        entered, left = visits(listener, name)
        assert entered == left > 0
    kept, changed = list(listener.frames["kept"]), list(listener.frames["changed"])
    assert [message["frame"] for message in kept] == list(range(len(kept)))
    assert all(a["frame"] < b["frame"] and a["pts"] < b["pts"] for a, b in pairwise(changed))
    assert "occupancy" not in changed[-1]
    assert listener.lost == 0


def test_an_invalid_file_changes_nothing_and_a_replaced_model_is_taken_up(start, cameras, clip, tmp_path):
    people = load_model("opencv-people")
    save_model(people, tmp_path / "model.npz")
    streams = {"yard": stream(clip, loop=True, model="model.npz", min_height=48)}
    daemon, listener = start(streams)
    listener.wait_for_frames("yard")

    faults = {
        "pasword": {"door": stream(cameras.url(), username="viewer", pasword=PASSWORD)},
        "absent.mp4": {"yard": stream("absent.mp4")},
        "absent.npz": {"yard": stream(clip, model="absent.npz")},
    }
    for word, broken in faults.items():
        daemon.configure(broken)
        assert word in daemon.reload().partition("not reloaded")[2]
    daemon.configure(streams, device="no such device")
    assert "no device matches" in daemon.reload()
    daemon.configure(streams, device="auto")
    assert all("no stream changed" in daemon.reload() for _ in range(30))  # No signal is ever lost.
    listener.wait_for_frames("yard", 3)

    save_model(dataclasses.replace(people, label="walker"), tmp_path / "model.npz")
    assert "restarted yard" in daemon.reload()
    daemon.wait_until(
        lambda: any(found["label"] == "walker" for found in listener.frames["yard"][-1]["detections"]),
        "the new label",
    )
    assert daemon.terminate() == 0
    assert PASSWORD not in daemon.output
