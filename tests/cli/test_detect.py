import json
import os
import pty
import signal
import subprocess
import sys
import termios

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.mask import iou

from tests.support.commands import run_hogd
from tests.support.daemon import wait_until
from tests.support.footage import PLAZA, plaza, write_image, write_sound, write_video
from tests.support.slow_servers import scripted_server, send_mjpeg

HOGD = [sys.executable, "-m", "hogd", "detect"]
QUICK = ["--model", "opencv-people", "--min-height", "64"]
FRAMES = 16


def pictures(count=FRAMES):
    return [picture[100:400, 200:720] for picture in plaza(FRAMES)[:count]]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "my walk.mp4", pictures())


@pytest.fixture(scope="module")
def messages(clip):
    return detect(clip)


def detect(*arguments):
    status, output, errors = run_hogd("detect", *QUICK, *arguments)
    assert status == 0, errors
    return [json.loads(line) for line in output.splitlines()]


def test_every_frame_gets_a_message_with_nothing_that_varies(messages):
    assert [(m["seq"], m["frame"], m["pts"]) for m in messages] == [(n, n, n / 10) for n in range(FRAMES)]
    assert list(messages[0]) == ["v", "stream", "seq", "frame", "pts", "width", "height", "detections"]
    assert (messages[0]["stream"], messages[0]["width"], messages[0]["height"]) == ("my walk", 520, 300)
    assert all(message["detections"] for message in messages)
    assert list(messages[0]["detections"][0]) == ["box", "score", "label"]


def test_another_process_writes_the_same_bytes(clip, tmp_path):
    done = subprocess.run([*HOGD, clip, *QUICK, "--track"], capture_output=True, check=True)
    assert detect(clip, "--track", "-o", tmp_path / "a.jsonl") == []
    assert done.stdout == (tmp_path / "a.jsonl").read_bytes()
    assert b'"track":' in done.stdout
    assert done.stderr.decode().splitlines()[-1].startswith(f"{FRAMES} frames in ")


def test_a_start_time_gives_each_message_its_true_time(messages, tmp_path):
    found = detect(write_video(tmp_path / "my walk.mp4", pictures(3)), "--start-time", "2026-03-28T22:30:00Z")
    assert found == [message | {"time": 1_774_737_000 + message["pts"]} for message in messages[:3]]


def test_aspect_finds_the_people_in_a_half_width_picture(messages, tmp_path):
    halves = [cv2.resize(picture, (260, 300), interpolation=cv2.INTER_AREA) for picture in pictures(2)]
    (found, _) = detect(write_video(tmp_path / "a.mp4", halves), "--aspect", "26:15")
    assert (found["width"], found["height"]) == (520, 300)
    best, boxes = messages[0]["detections"][0]["box"], [each["box"] for each in found["detections"]]
    assert iou([best], boxes, [0] * len(boxes)).max() > 0.8


def test_a_rotated_video_gives_the_same_boxes(messages, tmp_path):
    stored = [np.rot90(picture, -1) for picture in pictures(2)]
    path = write_video(tmp_path / "a.mp4", stored, prepare=lambda stream: stream.set_display_rotation(90))
    assert [m["detections"] for m in detect(path)] == [m["detections"] for m in messages[:2]]


@pytest.mark.parametrize("form", [{"full_range": True}, {"pixels": "yuv422p10le"}], ids=["full", "10-bit"])
def test_other_pixel_formats_give_the_same_people(messages, tmp_path, form):
    others = detect(write_video(tmp_path / "a.mp4", pictures(4), **form), "--min-score", "0.3")
    shifts = []
    for message, other in zip(messages[:4], others, strict=True):
        for found in message["detections"]:
            twin = min(
                other["detections"], key=lambda each: np.abs(np.subtract(each["box"], found["box"])).sum()
            )
            assert iou([twin["box"]], [found["box"]], [False]) > 0.6
            shifts.append(abs(twin["score"] - found["score"]))
    # Rounding in the encoder stays within these; a range that was left unstretched does not.
    assert np.mean(shifts) < 0.02
    assert max(shifts) < 0.1


@pytest.mark.parametrize("track", [[], ["--track"]])
def test_mot_rows(clip, track):
    rows = np.loadtxt(
        run_hogd("detect", clip, *QUICK, *track, "--format", "mot").output.splitlines(), delimiter=","
    )
    assert rows.tolist() == [
        [message["frame"] + 1, found.get("track", -1), *found["box"], found["score"], -1, -1, -1]
        for message in detect(clip, *track)
        for found in message["detections"]
    ]
    assert (rows[:, 1] >= 0).any() == bool(track)


@pytest.mark.parametrize(("names", "ids"), [(["b2", "b10"], [1, 2]), (["000139", "000285"], [139, 285])])
def test_pycocotools_reads_the_coco_results_of_a_folder(tmp_path, names, ids):
    for name, picture in zip(names, pictures(2), strict=True):
        write_image(tmp_path / f"{name}.png", picture)
    detect(tmp_path, "--format", "coco", "-o", tmp_path / "found.json")
    labels = COCO()
    labels.dataset = {"info": {}, "images": [{"id": id} for id in ids], "categories": [{"id": 1}]}
    labels.createIndex()
    results = labels.loadRes(str(tmp_path / "found.json"))
    for name, id, message in zip(names, ids, detect(tmp_path), strict=True):
        assert [(each["file_name"], each["category_id"], each["bbox"]) for each in results.imgToAnns[id]] == [
            (f"{name}.png", 1, found["box"]) for found in message["detections"]
        ]


def test_an_image_smaller_than_the_window(tmp_path):
    path = write_image(tmp_path / "a.png", np.zeros((3, 5), np.uint8))
    assert detect(path)[0]["detections"] == []
    assert detect(path, "--format", "coco") == [[]]


def test_a_configured_stream_adds_its_events_and_yields_to_options(clip, tmp_path):
    (tmp_path / "hogd.yaml").write_text(
        "streams:\n  door: {source: 'rtsp://me:${UNSET}@127.0.0.1:9/', min_height: 900, max_fps: 5,\n"
        "         zones: {all: {polygon: [[0, 0], [1, 0], [1, 1], [0, 1]]}}}\n  yard: {source: absent.mp4}\n"
    )
    lines = detect(clip, "--config", tmp_path / "hogd.yaml", "--stream", "door")
    frames, events = [m for m in lines if "frame" in m], [m for m in lines if "type" in m]
    assert [(m["seq"], m["frame"]) for m in frames] == [(n, 2 * n) for n in range(FRAMES // 2)]
    assert [event["seq"] for event in events] == list(range(len(events)))
    kinds = [event["type"] for event in events]
    assert kinds.count("zone_entered") == kinds.count("zone_left") > 0
    assert [m["pts"] for m in lines] == sorted(m["pts"] for m in lines)
    assert {m["stream"] for m in lines} == {"door"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.mp4"], "absent.mp4: No such file"),
        (["sound.m4a"], "sound.m4a: has sound but no video"),
        (["a.mp4", "--min-height", "1"], "min_height: is 1; it must be at least 8"),
        (["a.mp4", "--min-score", "nan"], "min_score"),
        (["a.mp4", "--model", "nobody"], "there is no model 'nobody'"),
        (["a.mp4", "--device", "abacus"], "no device matches"),
        (["a.mp4", "--annotate", "a.mp4"], "it is an input"),
        (["a.mp4", "-o", "link.jsonl"], "it is an input"),
        ([".", "-o", "b.png"], "it is an input"),
        (["a.mp4", "-o", "c.mp4", "--annotate", "./c.mp4"], "another output"),
        (["a.mp4", "--config", "hogd.yaml", "-o", "hogd.yaml"], "it is an input"),
        (["a.mp4", "--annotate", "absent/c.mp4"], "there is no folder"),
        (["a.mp4", "--annotate", "c.gif"], "name it .mp4"),
        (["a.mp4", "-o", "."], "it is a folder"),
    ],
    ids=range(14),
)
def test_bad_input_is_one_line_and_changes_no_file(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.jsonl").symlink_to(write_video(tmp_path / "a.mp4", pictures(1)))
    write_sound(tmp_path / "sound.m4a")
    write_image(tmp_path / "b.png", pictures(1)[0])
    (tmp_path / "hogd.yaml").write_text("streams: {a: {source: a.mp4}}")
    (tmp_path / "old.jsonl").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, output, errors = run_hogd("detect", "-o", "old.jsonl", *arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert words in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_disk(clip):
    status, _, errors = run_hogd("detect", clip, *QUICK, "-o", "/dev/full")
    assert (status, errors) == (1, "hogd: cannot write /dev/full: No space left on device\n")


def test_a_terminal_gets_a_progress_bar(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    shown = b""
    with subprocess.Popen([*HOGD, PLAZA, *QUICK, "-o", tmp_path / "a"], stderr=terminal) as process:
        os.close(terminal)
        try:
            while b"/120 [" not in shown and b"120 frames in" not in shown:
                shown += os.read(screen, 1000)
        finally:
            process.terminate()
    os.close(screen)
    assert b"/120 [" in shown


def test_a_closed_pipe_ends_it_quietly(clip):
    with subprocess.Popen([*HOGD, clip, *QUICK], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_closed_standard_streams_do_not_stop_it(clip, tmp_path):
    command = [*HOGD, clip, *QUICK, "-o", tmp_path / "a.jsonl"]
    subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *command], check=True)
    assert json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])["frame"] == 0


def test_a_file_that_the_shell_opened_for_appending_keeps_its_content(clip, tmp_path):
    log = tmp_path / "log"
    log.write_text("precious\n")
    with log.open("a") as opened:
        assert run_hogd("detect", clip, *QUICK, "-o", f"/dev/fd/{opened.fileno()}").status == 0
    assert log.read_text().startswith('precious\n{"v":1')


def test_an_empty_source_does_not_fall_back_on_the_configured_one(clip, tmp_path):
    (tmp_path / "hogd.yaml").write_text(f"streams: {{a: {{source: '{clip}'}}}}")
    assert run_hogd("detect", "", "--config", tmp_path / "hogd.yaml")[:2] == (2, "")


def interrupt_once_writing(source, folder, number):
    (folder / "found.jsonl").write_text("old")
    command = [*HOGD, source, *QUICK, "-o", folder / "found.jsonl", "--annotate", folder / "found.mp4"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: any(path.stat().st_size for path in folder.glob(".found.jsonl.*")), "results")
        finally:
            process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    return process.returncode, sorted(path.name for path in folder.iterdir())


def test_an_interrupted_recording_leaves_the_old_file(tmp_path):
    assert interrupt_once_writing(PLAZA, tmp_path, signal.SIGTERM) == (143, ["found.jsonl"])
    assert (tmp_path / "found.jsonl").read_text() == "old"


def test_ctrl_c_is_the_normal_end_of_a_camera(tmp_path):
    with scripted_server(
        lambda visit: (visit.request_head(), send_mjpeg(visit, pictures() * 999, 0.05))
    ) as host:
        outcome = interrupt_once_writing(f"http://{host}/", tmp_path, signal.SIGINT)
    assert outcome == (0, ["found.jsonl", "found.mp4"])
    assert "time" in json.loads((tmp_path / "found.jsonl").read_text().splitlines()[-1])


def test_ctrl_c_does_not_wait_for_a_camera_that_says_nothing(tmp_path):
    visits = []
    with scripted_server(lambda visit: (visits.append(visit), visit.pause())) as host:
        (tmp_path / "hogd.yaml").write_text(f"streams: {{a: {{source: 'rtsp://{host}/', open_timeout: 60}}}}")
        with subprocess.Popen([*HOGD, "--config", tmp_path / "hogd.yaml"]) as process:
            wait_until(lambda: visits, "the call")
            process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT


def test_what_a_camera_gave_before_it_was_lost_is_kept(tmp_path):
    with scripted_server(lambda v: (v.request_head(), send_mjpeg(v, pictures(), 0.02), v.pause())) as host:
        (tmp_path / "hogd.yaml").write_text(f"streams: {{a: {{source: 'http://{host}/', read_timeout: 1}}}}")
        outcome = run_hogd("detect", *QUICK, "--config", tmp_path / "hogd.yaml", "-o", tmp_path / "a.jsonl")
    assert outcome.status == 2
    assert outcome.errors.endswith(f"hogd: http://{host}/: no video for 1 s\n")
    assert json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])["detections"]
