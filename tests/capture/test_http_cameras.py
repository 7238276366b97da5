"""Cheap HTTP cameras as they really behave, and web servers, on real loopback sockets."""

import gc
import hashlib
import itertools
import json
import re
import signal
import threading
import traceback

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hogd.capture.http.jpegs import JpegSplitter
from hogd.capture.sources import SourceError, open_source
from hogd.config.stream import StreamConfig
from tests.support.commands import run_hogd
from tests.support.footage import difference, grey, read_frames, small, write_video
from tests.support.hls import serve_files, write_hls
from tests.support.slow_servers import basic_login, scripted_server, send_mjpeg

LOGIN = {"username": 'me "too"', "password": "Zq9@ #%41/:é"}
PICTURES = [np.full((48, 64, 3), 30 * number, np.uint8) for number in range(6)]


def encoded(picture, suffix=".jpg", *settings):
    return cv2.imencode(suffix, picture, settings)[1].tobytes()


def with_thumbnail(jpeg):
    exif = b"Exif\0\0" + encoded(np.full((8, 8), 255, np.uint8))
    return jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:]


JPEGS = [encoded(picture) for picture in PICTURES]


def shown(frames):
    """Which of PICTURES these are."""
    assert {frame.size for frame in frames} == {(64, 48)}
    return [round(frame.image.mean() / 30) for frame in frames]


def first_frames(url, count, **keys):
    with open_source(StreamConfig(source=url, **keys)) as source:
        return list(itertools.islice(source.frames(), count))


def failure(url, **keys):
    with pytest.raises(SourceError) as caught:
        read_frames(url, **keys)
    assert "Zq9" not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)
    return caught.value.cause


def part(jpeg, boundary=b"--next", length=None, newline=b"\r\n"):
    stated = [] if length is False else [b"Content-Length: %d" % (len(jpeg) if length is None else length)]
    return newline.join([boundary, b"Content-Type: image/jpeg", *stated, b"", jpeg, b""])


MULTIPART = "multipart/x-mixed-replace; boundary=next"
SLOPPY = {
    "another boundary": (MULTIPART, lambda jpeg: part(jpeg, b"--other")),
    "no boundary named": ("multipart/x-mixed-replace", part),
    "no boundary sent": (MULTIPART, lambda jpeg: part(jpeg, b"")),
    "no dashes": (MULTIPART, lambda jpeg: part(jpeg, b"next")),
    "dashes and quotes": ('multipart/x-mixed-replace; boundary="--next"', part),
    "no length": (MULTIPART, lambda jpeg: part(jpeg, length=False)),
    "short length": (MULTIPART, lambda jpeg: part(jpeg, length=len(jpeg) - 100)),
    "long length": (MULTIPART, lambda jpeg: part(jpeg, length=2**31)),
    "bare LF": (MULTIPART, lambda jpeg: part(jpeg, newline=b"\n")),
    "junk": (MULTIPART, lambda jpeg: part(jpeg) + b"\0\xff\xd9\xff\xff junk \xff\xd8\r\n"),
    "text parts": (
        MULTIPART,
        lambda jpeg: b"--next\r\nContent-Type: text/plain\r\n\r\nmotion\r\n" + part(jpeg),
    ),
    "thumbnails": (MULTIPART, lambda jpeg: part(with_thumbnail(jpeg), length=False)),
    "no end marks": (MULTIPART, lambda jpeg: part(jpeg[:-2])),
    "half pictures between": (MULTIPART, lambda jpeg: part(jpeg) + part(jpeg[:-9])),
    "wrong type": ("text/html", part),
    "bare JPEGs": ("image/jpeg", lambda jpeg: jpeg),
}


@pytest.mark.parametrize("kind", SLOPPY)
@pytest.mark.parametrize("newline", ["\r\n", "\n"])
def test_sloppy_multipart(kind, newline):
    content_type, wrap = SLOPPY[kind]
    head = newline.join(["HTTP/1.0 200 OK", f"Content-Type: {content_type}", "", ""]).encode()
    body = b"".join(map(wrap, JPEGS))
    with scripted_server(
        lambda visit: (visit.request_head(), visit.send(head + body), visit.pause())
    ) as host:
        count = 5 if kind == "no end marks" else 6  # Without one, only the next picture ends it.
        assert shown(first_frames(f"http://{host}/video.cgi", count)) == list(range(count))


@given(st.lists(st.integers(1, 700), min_size=1))
def test_pictures_are_found_wherever_the_packets_end(sizes):
    settings = (cv2.IMWRITE_JPEG_PROGRESSIVE, 1, cv2.IMWRITE_JPEG_RST_INTERVAL, 1)
    jpegs = [with_thumbnail(encoded(small()[0][:32, :48], ".jpg", *settings)), *JPEGS[:2]]
    stream, splitter, found = b"".join(map(part, jpegs)), JpegSplitter("camera"), []
    for size in itertools.cycle(sizes):
        found += splitter.add(stream[:size])
        if not (stream := stream[size:]):
            break
    assert found == jpegs


def test_a_head_that_is_hardly_http_is_left_to_ffmpeg():
    answer = b"HTTP/1.0 200 OK\r\nno colon\r\n\r\n" + b"".join(map(part, JPEGS))
    with scripted_server(lambda visit: (visit.request_head(), visit.send(answer))) as host:
        assert shown(first_frames(f"http://{host}/", 6)) == list(range(6))


def test_a_chunked_stream_that_breaks_off_gives_all_that_came():
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in map(part, JPEGS))
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {MULTIPART}\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
    with scripted_server(lambda visit: (visit.request_head(), visit.send(head + chunks))) as host:
        assert shown(read_frames(f"http://{host}/")) == list(range(6))


@pytest.mark.parametrize(
    ("start", "cause"), [(b"", "no video for 0.5 s"), (JPEGS[0][:-2], "a picture is over the limit of 1 MiB")]
)
def test_a_stream_that_goes_on_without_pictures(start, cause, monkeypatch):
    monkeypatch.setattr("hogd.capture.http.jpegs.LARGEST_PICTURE", 2**20)

    def script(visit):
        visit.request_head()
        send_mjpeg(visit, PICTURES)
        visit.send(start)
        while True:
            visit.send(bytes(2**18))
            visit.pause(0.005)

    with scripted_server(script) as host:
        assert failure(f"http://{host}/", read_timeout=30 if start else 0.5) == cause


def snapshots(*answers):
    """A script that gives these in turn, and then the last for ever. Each is a function of the visit."""
    turns = itertools.chain(answers, itertools.repeat(answers[-1]))

    def script(visit):
        while True:
            visit.request_head()
            next(turns)(visit)

    return script


def hang_up(visit, content=b""):
    visit.send(content)
    raise ConnectionAbortedError


SNAPSHOTS = {
    "kept alive": lambda visit, jpeg: visit.answer(jpeg, "200 OK", "Content-Type: image/jpeg"),
    "no length": lambda visit, jpeg: hang_up(visit, b"HTTP/1.0 200 OK\r\n\r\n" + jpeg),
    "long length": lambda visit, jpeg: hang_up(
        visit, b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n" + jpeg
    ),
    "never ends": lambda visit, jpeg: visit.send(
        b"HTTP/1.0 200 OK\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg
    ),
    "closed unannounced": lambda visit, jpeg: (visit.answer(b"\r\n" + with_thumbnail(jpeg)), hang_up(visit)),
    "png": lambda visit, jpeg: visit.answer(encoded(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1), ".png")),
}


@pytest.mark.parametrize("kind", SNAPSHOTS)
def test_a_snapshot_url_is_polled(kind):
    answers = [lambda visit, jpeg=jpeg: SNAPSHOTS[kind](visit, jpeg) for jpeg in JPEGS]
    with scripted_server(snapshots(*answers)) as host:
        frames = first_frames(f"http://{host}/snap", 4, frame_rate=50)
    assert shown(frames) == [frame.index for frame in frames] == [0, 1, 2, 3]


@pytest.mark.parametrize(("keys", "rate"), [({}, 5), ({"max_fps": 10}, 10)])
def test_polling_keeps_to_its_rate_and_is_timed_by_the_clock(keys, rate):
    with scripted_server(snapshots(lambda visit: visit.answer(JPEGS[0]))) as host:
        with open_source(StreamConfig(source=f"http://{host}/snap.jpg", **keys)) as source:
            frames = list(itertools.islice(source.frames(), 4))
        assert (source.live, source.rate) == (True, rate)
    assert frames[-1].pts > 2 / rate
    assert frames[-1].pts == pytest.approx(frames[-1].time - frames[0].time, abs=0.25)


def test_a_bad_snapshot_is_passed_over_until_the_fault_lasts():
    def busy(visit):
        visit.answer(b"", "503 Busy")

    bad = [busy, hang_up, lambda visit: visit.answer(b"<html>busy</html>"), lambda visit: visit.answer(b"")]
    good = [lambda visit, jpeg=jpeg: visit.answer(jpeg) for jpeg in JPEGS]
    with scripted_server(snapshots(good[0], *bad, good[1])) as host:
        assert shown(first_frames(f"http://{host}/", 2, frame_rate=100, read_timeout=60)) == [0, 1]
    with scripted_server(snapshots(good[0], busy)) as host:
        assert failure(f"http://{host}/?pwd=Zq9", frame_rate=50, read_timeout=0.1).endswith("busy (503)")
    with scripted_server(snapshots(good[0], lambda visit: visit.pause())) as host:
        assert failure(f"http://{host}/?pwd=Zq9", frame_rate=50, open_timeout=1) == "no answer within 1 s"


def test_detect_reads_a_picture_once_unless_it_is_given_a_rate():
    jpeg = encoded(small()[0])
    answers = [lambda visit: visit.answer(jpeg)] * 3 + [lambda visit: visit.answer(b"", "401 No")]
    with scripted_server(snapshots(*answers)) as host:
        detect = ("detect", f"http://{host}/a.jpg", "--model", "opencv-people")
        once, polled = run_hogd(*detect), run_hogd(*detect, "--frame-rate", 20)
    assert (once.status, json.loads(once.output)["frame"]) == (0, 0)
    assert (polled.status, json.loads(polled.output.splitlines()[-1])["frame"]) == (2, 1)


class DigestCamera:
    """Gives snapshots to who answers the challenge with `algorithm`. A nonce serves twice."""

    def __init__(self, challenges, algorithm, qop="auth", stale=", stale=true"):
        self._challenges, self._algorithm, self._qop, self._stale = challenges, algorithm, qop, stale
        self.served = 0
        self.logins = []

    def __call__(self, visit):
        while True:
            first, headers = visit.request_head()
            self.logins.append(login := headers.get("authorization", ""))
            pairs = re.findall(r'(\w+)=(?:"((?:[^"\\]|\\.)*)"|([^, ]+))', login)
            fields = {key: quoted.replace("\\", "") or bare for key, quoted, bare in pairs}
            right, nonce = self._is_right(fields, first.split()[1]), f"n{self.served // 2}"
            if right and fields["nonce"] == nonce:
                visit.answer(JPEGS[self.served])
                self.served += 1
                continue
            common = f'realm="a, b", nonce="{nonce}", opaque="o"{self._stale if right else ""}'
            lines = [f"WWW-Authenticate: {challenge.replace('*', common)}" for challenge in self._challenges]
            visit.answer(b"<html>Log in</html>", "401 No", *lines)

    def _is_right(self, fields, target):
        name = self._algorithm.removesuffix("-sess").replace("SHA-", "sha").replace("-", "_").lower()

        def digest(text):
            return hashlib.new(name, text.encode()).hexdigest()

        nonce, own = fields.get("nonce"), fields.get("cnonce")
        secret = digest(f"{LOGIN['username']}:a, b:{LOGIN['password']}")
        secret = digest(f"{secret}:{nonce}:{own}") if self._algorithm.endswith("-sess") else secret
        request = digest(f"GET:{target}:{digest('')}" if self._qop == "auth-int" else f"GET:{target}")
        signed = f"{nonce}:{self.served % 2 + 1:08x}:{own}:{self._qop}" if self._qop else nonce
        if self._qop and nonce != f"n{self.served // 2}":
            signed = f"{nonce}:{fields.get('nc')}:{own}:{self._qop}"
        expected = [digest(f"{secret}:{signed}:{request}"), LOGIN["username"], target, "o"]
        return [fields.get(key) for key in ("response", "username", "uri", "opaque")] == expected


SHA, MD5 = 'Digest *, qop="auth", algorithm=SHA-256', 'Digest *, qop="auth", algorithm=MD5'
ALGORITHMS = ("MD5", "MD5-sess", "SHA-256", "SHA-256-sess", "SHA-512-256")


@pytest.mark.parametrize(
    "camera",
    [
        *[([f'Digest *, qop="auth", algorithm={name}'], name) for name in ALGORITHMS],
        (['digest algorithm="sha-256", qop=auth,auth-int, *'], "SHA-256"),
        (["Digest *"], "MD5", None),
        (['Digest *, qop="auth-int"'], "MD5", "auth-int"),
        (['Basic realm="a"', "Negotiate", MD5, SHA], "SHA-256"),
        ([f'Basic realm="a", {MD5}, {SHA}'], "SHA-256"),
        ([SHA, MD5], "MD5"),  # It offers what it cannot check.
        (["Digest *, algorithm=SHA3-512", MD5], "MD5"),
        ([SHA], "SHA-256", "auth", ""),
    ],
    ids=str,
)
def test_digest_logins_through_stale_nonces(camera):
    camera = DigestCamera(*camera)
    with scripted_server(camera) as host:
        assert shown(first_frames(f"http://{host}/a%2Fb?c=d+e&f", 5, frame_rate=200, **LOGIN)) == [
            0,
            1,
            2,
            3,
            4,
        ]
    assert len(camera.logins) <= 9


@pytest.mark.parametrize(
    ("challenges", "cause", "tries"),
    [
        ([SHA, 'Basic realm="a"'], "the user name or password was refused (401)", 1),
        (["NTLM"], "a kind of login that is not supported (NTLM)", 0),
        (["Digest *, algorithm=SHA3-512"], "a kind of login that is not supported (SHA3-512)", 0),
    ],
)
def test_a_login_that_fails_is_named_and_not_repeated(challenges, cause, tries):
    camera = DigestCamera(challenges, "SHA-256")
    with scripted_server(camera) as host:
        assert failure(f"http://me:Zq9@{host}/?pwd=Zq9").endswith(cause)
    assert [login.split()[0] for login in camera.logins if login] == ["Digest"] * tries


@pytest.mark.parametrize(("name", "follows"), [("127.0.0.1", True), ("localhost", False)])
def test_the_login_follows_a_redirect_only_on_its_own_host(name, follows):
    logins = []

    def camera(visit):
        while not (login := basic_login(visit.request_head()[1])):
            visit.answer(b"", "401 No", 'WWW-Authenticate: Basic realm="a"')
        logins.append(login)
        send_mjpeg(visit, PICTURES)

    with scripted_server(camera) as target:
        moved = f"Location: http://{target.replace('127.0.0.1', name)}/"
        with scripted_server(snapshots(lambda visit: visit.answer(b"", "302 Found", moved))) as host:
            if follows:
                assert len(read_frames(f"http://me:Zq9@{host}/")) == 6
            else:
                assert "401" in failure(f"http://me:Zq9@{host}/")
    assert logins == ["me:Zq9"] * follows


def test_a_download_seeks_to_its_index_and_names_a_broken_connection(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 256, (12, 240, 320, 3), np.uint8))
    assert write_video(tmp_path / "a", noise, format="mp4").stat().st_size > 2**20
    with scripted_server(serve_files(tmp_path)) as host:
        downloaded = read_frames(f"http://{host}/moved/a")
    assert all(
        np.array_equal(a.luma, b.luma) for a, b in zip(downloaded, read_frames(tmp_path / "a"), strict=True)
    )
    content = write_video(tmp_path / "b.mkv", noise).read_bytes()
    answer = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(content), content[: len(content) // 2])
    with scripted_server(snapshots(lambda visit: hang_up(visit, answer))) as host:
        assert failure(f"http://{host}/b") == "the connection was closed early"


def test_ctrl_c_in_a_download_is_not_taken_for_its_end(tmp_path, caplog):
    content = write_video(tmp_path / "a.mkv", small(10)).read_bytes()
    head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(content)
    with (
        scripted_server(snapshots(lambda visit: visit.send(head + content[:-1000]))) as host,
        pytest.raises(KeyboardInterrupt),
        open_source(StreamConfig(source=f"http://{host}/a", read_timeout=60)) as source,
    ):
        for frame in source.frames():
            if frame.index == 8:
                threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    del source
    gc.collect()
    assert not caplog.messages


@pytest.mark.parametrize(
    "muxing",
    [{}, {"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}, {"hls_key_info_file": "keys"}],
    ids=str,
)
def test_hls_of_each_kind_behind_a_redirect(muxing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.key").write_bytes(bytes(range(16)))
    (tmp_path / "keys").write_text("a.key\na.key\n")
    write_hls(tmp_path, small(30), **muxing)
    (tmp_path / "all.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n/moved/a.m3u8\n")
    with scripted_server(serve_files(tmp_path)) as host:
        frames = read_frames(f"http://{host}/moved/all.m3u8")
    assert [frame.pts for frame in frames] == pytest.approx([number / 10 for number in range(30)])
    assert difference(frames[25].image, grey(small(30)[25])) < 5


def test_hls_passes_over_a_segment_that_is_gone_and_opens_no_local_file(tmp_path):
    playlist = write_hls(tmp_path, small(40)) / "a.m3u8"
    playlist.write_text(playlist.read_text().replace("a2.ts", f"file://{tmp_path}/a2.ts"))
    (tmp_path / "a1.ts").unlink()
    with scripted_server(serve_files(tmp_path)) as host:
        frames = read_frames(f"http://{host}/files/a.m3u8")
    assert [round(frame.pts * 10) for frame in frames] == [*range(10), *range(30, 40)]
