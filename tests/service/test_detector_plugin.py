"""A kind of detector from another package, in the real daemon."""

from tests.support.daemon import stream
from tests.support.plugins import install_package

PLUGIN = """
import time, numpy as np, hogd

class Brightest(hogd.HostModel):
    suffix, labels = ".spot", ("spot",)

    def detect(self, image):
        while self.path.stem == "stuck" and image.any() and not self.path.with_suffix(".go").exists():
            time.sleep(0.02)
        side = int(self.path.read_text()) if image.any() else 1
        y, x = np.unravel_index(image.sum(axis=2).argmax(), image.shape[:2])
        boxes = np.array([[x, y, side, side], [0, 0, 5, 5]])
        return hogd.Detections(boxes, np.array([0.9, 0.01]), self.labels * 2)
"""


def test_a_kind_from_outside_runs_beside_hog_and_in_camera_processes(start, tmp_path, clip, cameras):
    env = install_package(tmp_path, PLUGIN, detectors={"spots": "Brightest"})
    (tmp_path / "lamp.spot").write_text("48")
    (tmp_path / "stuck.spot").write_text("no number")
    streams = {
        "stuck": stream(clip, model="stuck.spot"),
        "hog": stream(clip, loop=True),
        "camera": stream(cameras.url(), model="lamp.spot", track=False),
        "both": stream(clip, model=["lamp.spot", "opencv-people"], min_height=48, track=False, loop=True),
    }
    daemon, listener = start(streams, camera_processes=1, env=env)

    def labels(name):
        return {found["label"] for message in list(listener.frames[name]) for found in message["detections"]}

    # A detector that takes any time holds up no HOG stream, and one that fails ends only its own.
    listener.wait_for_status("stuck", lambda status: status["decoded"] > 2, "its first frames")
    listener.wait_for_frames("hog", 10)
    (tmp_path / "stuck.go").touch()
    assert "Brightest failed: ValueError" in listener.wait_for_state("stuck", "failed")["cause"]

    daemon.wait_until(lambda: labels("camera") and labels("both") == {"spot", "person"}, "both kinds")
    assert len(daemon.pids) == 2
    (found,) = listener.frames["camera"][0]["detections"]
    assert (found["label"], found["score"], found["box"][2:]) == ("spot", 0.9, [48, 48])
