"""`aspect`, `start_time` and `timezone`, as people type them."""

import pytest

from hogd.config.loading import load_config, load_stream, make_stream
from hogd.core.errors import InputError


@pytest.mark.parametrize(
    "typed", ["16:9", " 16 : 9 ", "16/9", "16x9", "1920X1080", "1.7778:1", "1.7778", 16 / 9]
)
def test_ways_to_write_an_aspect(typed):
    assert make_stream(source="a.mp4", aspect=typed).aspect == pytest.approx(16 / 9, abs=1e-4)


@pytest.mark.parametrize("typed", ["wide", "16:0", "0", "-4:3", "16,9", "nan", "100:1", "4:3:2", "9" * 400])
def test_what_is_no_aspect(typed):
    with pytest.raises(InputError, match=r"aspect.*WIDTH:HEIGHT"):
        make_stream(source="a.mp4", aspect=typed)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("File", "file"),
        ("2026-03-28 22:30", "2026-03-28T22:30:00"),
        ("20260328_223000", "2026-03-28T22:30:00"),
        ("2026-03-28t22:30:00z", "2026-03-28T22:30:00+00:00"),
        ("2026-03-28 22:30:00 UTC", "2026-03-28T22:30:00+00:00"),
        ("2026-03-28 22:30:00.5 +0100", "2026-03-28T22:30:00.500000+01:00"),
    ],
)
def test_ways_to_write_a_start_time(typed, meant):
    assert make_stream(source="a.mp4", start_time=typed).start_time == meant


@pytest.mark.parametrize(
    "typed", ["22:30", "2026-03-28", "1774737000", "2026-02-30 10:00", "0001-01-01 00:00"]
)
def test_what_is_no_start_time(typed):
    with pytest.raises(InputError, match=r"start_time.*such as"):
        make_stream(source="a.mp4", start_time=typed)


def test_a_camera_has_no_start_time():
    with pytest.raises(InputError, match="is for recordings"):
        make_stream(source="rtsp://camera.example/live", start_time="file")


def test_the_time_zone_reaches_the_streams_that_need_it(tmp_path):
    path = tmp_path / "hogd.yaml"
    path.write_text("""\
timezone: europe/berlin
streams:
  plain: {source: a.mp4, aspect: 16:9}
  here: {source: a.mp4, start_time: 2026-03-28 22:30:00}
  there: {source: a.mp4, start_time: file, timezone: Asia/Tokyo}
""")
    streams = load_config(path).streams
    assert [stream.timezone for stream in streams.values()] == [None, "Europe/Berlin", "Asia/Tokyo"]
    assert streams["plain"].aspect == 16 / 9
    assert load_stream(path, "plain").config.timezone == "Europe/Berlin"  # For --start-time.
    path.write_text(path.read_text().replace("europe/berlin", "Berlin"))
    with pytest.raises(InputError, match=r"hogd.yaml:1: timezone.*did you mean Europe/Berlin"):
        load_config(path)
