"""Certificates, with real handshakes, on each way by which a stream reaches TLS."""

import json
import ssl
import warnings
from contextlib import contextmanager

import cv2
import pytest

from hogd.capture.sources import SourceError
from hogd.config.loading import make_stream
from hogd.core.errors import InputError
from tests.support.commands import run_hogd
from tests.support.footage import read_frames, small, write_video
from tests.support.hls import serve_files, write_hls
from tests.support.slow_servers import accept_rtsp_viewer, scripted_server, send_mjpeg, send_rtp


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = write_hls(tmp_path_factory.mktemp("footage"), small(20))
    write_video(folder / "a.mp4", small(20))
    write_video(folder / "a.h264", small(20), options={"bf": "0", "preset": "veryfast"})
    return folder


def presenting(keys, name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if name == "old":
        context.set_ciphers("AES128-SHA:@SECLEVEL=0")
        with warnings.catch_warnings(action="ignore"):
            context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    context.load_cert_chain(keys / f"{name}.pem", keys / f"{name}.key")
    return context


@pytest.fixture(params=["rtsps", "mjpeg", "hls", "download"])
def camera(request, keys, footage):
    """Serves 20 frames with the certificate of this name, and gives the URL."""

    def rtsp(visit):
        accept_rtsp_viewer(visit)
        send_rtp(visit, (footage / "a.h264").read_bytes())
        visit.request.unwrap()

    script, url = {
        "rtsps": (rtsp, "rtsps://{}/live"),
        "mjpeg": (lambda visit: (visit.request_head(), send_mjpeg(visit, small(20))), "https://{}/live"),
        "hls": (serve_files(footage), "https://{}/files/a.m3u8"),
        "download": (serve_files(footage), "https://{}/files/a.mp4"),
    }[request.param]

    @contextmanager
    def serve(certificate):
        with scripted_server(script, presenting(keys, certificate)) as host:
            yield url.format(host)

    return serve


@pytest.mark.parametrize("certificate", ["own", "old"])
def test_with_no_setting_any_certificate_works_with_one_warning(camera, certificate, caplog):
    with camera(certificate) as url:
        assert [len(read_frames(url)) for _ in range(2)] == [20, 20]
    (warning,) = caplog.messages
    assert "not verified" in warning


def test_turning_verification_off_ends_the_warning(camera, caplog):
    with camera("expired") as url:
        assert len(read_frames(url, tls_verify=False)) == 20
    assert not caplog.messages


@pytest.mark.parametrize(
    ("presented", "trusted"),
    [
        ("own", "own"),
        ("signed", "issuer"),
        ("signed-for-another", "signed-for-another"),
    ],
)
def test_a_given_certificate_is_trusted(camera, keys, presented, trusted, caplog):
    with camera(presented) as url:
        assert len(read_frames(url, tls_certificate=keys / f"{trusted}.pem")) == 20
    assert not caplog.messages


@pytest.mark.parametrize("name", ["named-by-address", "nameless"])
def test_a_given_certificate_that_names_no_host_serves_only_https(camera, keys, name):
    with camera(name) as url:
        if url.startswith("https"):
            assert len(read_frames(url, tls_certificate=keys / f"{name}.pem")) == 20
        else:
            with pytest.raises(SourceError, match="names no host"):
                read_frames(url, tls_certificate=keys / f"{name}.pem")


def test_ffmpeg_refuses_a_certificate_that_was_swapped_after_it_was_examined(keys):
    requests = []
    context = presenting(keys, "signed")

    def script(visit):
        visit.request.do_handshake()
        requests.append(visit.request_head())

    turns = iter([context, presenting(keys, "own")])
    context.sni_callback = lambda connection, *_: setattr(connection, "context", next(turns))
    with scripted_server(script, context) as host, pytest.raises(SourceError, match="closed early"):
        read_frames(f"rtsps://{host}/live", tls_certificate=keys / "issuer.pem")
    assert (requests, next(turns, None)) == ([], None)


def test_the_machines_issuers_are_trusted_unless_a_certificate_is_given(camera, keys, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(keys / "issuer.pem"))
    with camera("signed") as url:
        assert len(read_frames(url, tls_verify=True)) == 20
        with pytest.raises(SourceError, match="issuer that is not trusted"):
            read_frames(url, tls_certificate=keys / "own.pem")


@pytest.mark.parametrize(
    ("presented", "trusted", "cause"),
    [
        ("own", None, "is self-signed"),
        ("own", "issuer", "is self-signed"),
        ("signed", None, "has an issuer that is not trusted"),
        ("signed-for-another", "issuer", "is made out to another host name"),
        ("expired", "issuer", "has expired"),
    ],
)
def test_a_failed_verification_names_its_cause(camera, keys, presented, trusted, cause):
    certificate = trusted and keys / f"{trusted}.pem"
    with camera(presented) as url, pytest.raises(SourceError, match=f"the server's certificate {cause}"):
        read_frames(url, tls_verify=True, tls_certificate=certificate)


def test_segments_on_another_server_are_verified_too(keys, footage):
    with scripted_server(serve_files(footage), presenting(keys, "own")) as other:
        playlist = (footage / "a.m3u8").read_text().replace("\na", f"\nhttps://{other}/files/a").encode()
        with scripted_server(
            lambda v: (v.request_head(), v.answer(playlist)), presenting(keys, "signed")
        ) as host:
            assert len(read_frames(f"https://{host}/a.m3u8")) == 20
            with pytest.raises(SourceError, match="self-signed"):
                read_frames(f"https://{host}/a.m3u8", tls_certificate=keys / "issuer.pem")


def test_tls_to_a_port_that_has_none():
    with (
        scripted_server(lambda visit: (visit.send("HTTP/1.0 400 No\r\n\r\n"), visit.pause())) as host,
        pytest.raises(SourceError, match="no TLS connection could be agreed"),
    ):
        read_frames(f"https://{host}/")


def test_a_certificate_file_as_it_is_exported_or_mistaken(keys, tmp_path):
    pem, path = (keys / "own.pem").read_text(), tmp_path / "camera.cer"
    jpeg = cv2.imencode(".jpg", small()[0])[1].tobytes()
    annotated = f"\ufeffsubject=Caf\u00e9\n{(keys / 'issuer.pem').read_text()}{pem}".replace("\n", "\r\n")
    with scripted_server(lambda v: (v.request_head(), v.answer(jpeg)), presenting(keys, "own")) as host:
        for content in (ssl.PEM_cert_to_DER_cert(pem), annotated.encode()):
            path.write_bytes(content)
            assert len(read_frames(f"https://{host}/", tls_certificate=path, pace="fast")) == 1
    for content in ("", (keys / "own.key").read_text(), pem[:100] + pem[200:]):
        path.write_text(content)
        with pytest.raises(InputError, match="holds no certificate"):
            make_stream(source="https://camera.example/", tls_certificate=path)
    with pytest.raises(InputError, match="no effect with `tls_verify: false`"):
        make_stream(source="https://camera.example/", tls_certificate=keys / "own.pem", tls_verify=False)


def test_detect_takes_the_settings(keys, footage):
    with scripted_server(serve_files(footage), presenting(keys, "own")) as host:
        detect = ("detect", f"https://{host}/files/a.mp4", "--model", "opencv-people")
        refused = run_hogd(*detect, "--tls-verify")
        trusted = run_hogd(*detect, "--tls-certificate", keys / "own.pem")
    assert (refused.status, "self-signed" in refused.errors) == (2, True)
    assert [json.loads(line)["frame"] for line in trusted.output.splitlines()] == list(range(20))
