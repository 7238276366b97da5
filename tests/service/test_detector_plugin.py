"""A kind of detector from another package, in the real daemon."""

from tests.support.daemon import stream
from tests.support.plugins import install_package

PLUGIN = """
import numpy as np, hogd

class Brightest(hogd.HostModel):
    suffix, labels = ".spot", ("spot",)

    def detect(self, image):
        side = int(self.path.read_text())
        y, x = np.unravel_index(image.sum(axis=2).argmax(), image.shape[:2])
        boxes = np.array([[x, y, side, side], [0, 0, 5, 5]])
        return hogd.Detections(boxes, np.array([0.9, 0.01]), self.labels * 2)
"""


def test_a_kind_from_outside_runs_beside_hog_and_in_camera_processes(start, tmp_path, clip, cameras):
    env = install_package(tmp_path, PLUGIN, detectors={"spots": "Brightest"})
    (tmp_path / "lamp.spot").write_text("48")
    streams = {
        "camera": stream(cameras.url(), model="lamp.spot", track=False),
        "both": stream(clip, model=["lamp.spot", "opencv-people"], min_height=48, track=False, loop=True),
    }
    daemon, listener = start(streams, camera_processes=1, env=env)

    def labels(name):
        return {found["label"] for message in list(listener.frames[name]) for found in message["detections"]}

    daemon.wait_until(lambda: labels("camera") and labels("both") == {"spot", "person"}, "both kinds")
    assert len(daemon.pids) == 2
    (found,) = listener.frames["camera"][0]["detections"]
    assert (found["label"], found["score"], found["box"][2:]) == ("spot", 0.9, [48, 48])
