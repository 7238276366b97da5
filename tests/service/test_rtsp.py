"""The main job and no more. `.ci/run` also runs this on each installation that it makes."""

from tests.support.cameras import PASSWORD, USER, RtspServer


def test_people_are_found_on_an_rtsp_camera(find_program, tmp_path, clip, start):
    with RtspServer(find_program("mediamtx"), tmp_path, clip) as server:
        camera = {"source": server.url, "username": USER, "password": PASSWORD, "min_height": 40}
        daemon, listener = start({"plaza": camera})
        listener.wait_for_frames("plaza", 10)
        assert daemon.terminate() == 0
    assert any(frame["detections"] for frame in listener.frames["plaza"])
    assert "Traceback" not in daemon.output
