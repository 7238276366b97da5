"""Frames that a decoder drops are counted and warned of, and no others."""

import numpy as np
import pytest

from hogd.capture.sources import open_source
from hogd.capture.timeline import Timeline
from hogd.config.stream import StreamConfig
from tests.support.footage import hevc_without, read_frames, remux, small, write_video
from tests.support.slow_servers import scripted_server

TINY = (64, 48)


@pytest.mark.parametrize(
    ("name", "b_frames", "threads"), [("a.ts", 0, 1), ("a.mp4", 0, 4), ("a.mkv", 3, 1), ("a.hevc", 0, 1)]
)
def test_the_rest_of_a_group_after_a_missing_frame(tmp_path, caplog, name, b_frames, threads):
    path, timeline = hevc_without({11, 31}, tmp_path / name, b_frames), Timeline()
    with open_source(StreamConfig(source=str(path)), timeline, threads=threads) as source:
        times = [frame.pts for frame in source.frames()]
    assert (len(times), timeline.undecodable) == (22, 16)
    assert f"{path} is damaged or cut short; 22 frames could be decoded, and 16 could not" in caplog.text
    # A raw stream cannot tell of the one frame that is not in it.
    assert times[11:] == pytest.approx(np.arange(20, 31) / 10 - (0.1 if name == "a.hevc" else 0))


def test_a_camera_is_warned_of_once_and_not_for_being_joined_between_key_frames(tmp_path, caplog):
    content, timeline = hevc_without({0, 1, 14, 24}, tmp_path / "a.ts").read_bytes(), Timeline()
    with scripted_server(lambda visit: visit.send(content)) as host:
        assert len(read_frames(f"tcp://{host}", timeline)) == 18
    assert timeline.undecodable == 10
    assert caplog.text.count("frames so far could not be decoded") == 1


def test_frames_cut_by_an_edit_list_are_not_lost(tmp_path, caplog):
    def trim(packets):
        for packet in packets:
            packet.pts = packet.dts = packet.pts - 3 * packet.duration
        return packets

    path = remux(tmp_path / "a.mp4", write_video(tmp_path / "b.mp4", small(9, TINY)), edit=trim)
    assert len(read_frames(path)) == 6
    assert not caplog.records


def test_a_packet_that_says_that_nothing_changed_is_not_lost(tmp_path, caplog):
    def leave_one_uncoded(packets):
        header = bytearray(packets[4])
        header[5:] = b"\x9f"  # After the frame's time, vop_coded is 0.
        blank = type(packets[4])(bytes(header))
        blank.stream, blank.time_base = packets[4].stream, packets[4].time_base
        blank.pts = blank.dts = packets[4].pts
        return [*packets[:4], blank, *packets[5:]]

    whole = write_video(tmp_path / "b.avi", small(9, TINY), codec="mpeg4")
    assert len(read_frames(remux(tmp_path / "a.avi", whole, edit=leave_one_uncoded))) == 8
    assert not caplog.records
