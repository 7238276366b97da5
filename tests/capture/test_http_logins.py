"""Digest and basic logins, on real loopback sockets."""

import hashlib
import re

import pytest

from tests.support.footage import read_frames
from tests.support.http_cameras import JPEGS, PICTURES, failure, first_frames, shown, snapshots
from tests.support.slow_servers import basic_login, scripted_server, send_mjpeg

LOGIN = {"username": 'me "too"', "password": "Zq9@ #%41/:é"}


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
