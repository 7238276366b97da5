"""Answers a server's challenges: digest (RFC 7616) or basic.

aiohttp's own digest reads only the first challenge of an answer, and cameras send several.
"""

from __future__ import annotations

import base64
import hashlib
import re
import secrets
from collections.abc import Iterable

_HASHES = {"SHA-512-256": "sha512_256", "SHA-512": "sha512", "SHA-256": "sha256", "MD5": "md5"}
"""The strongest first."""
_BASIC = "BASIC"
_SCHEME_OR_PARAMETER = re.compile(r'([\w-]++)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|([^\s,]*)))?')

Challenge = dict[str, str]


class Login:
    """Keeps the challenge that it last answered, so that later requests need no second round."""

    def __init__(self, username: str, password: str) -> None:
        self._username = username
        self._password = password
        self._challenge: Challenge | None = None
        self._uses = 0
        self._refused: set[str] = set()

    def accept(self, headers: Iterable[str]) -> bool:
        """Takes a 401's WWW-Authenticate headers, and tells whether to ask again.

        Raises ValueError if the server offers no login that is known.
        """
        offered = [challenge for header in headers for challenge in _challenges(header)]
        stale = any(challenge.get("stale", "").lower() == "true" for challenge in offered)
        # Many cameras refuse a nonce that has had its day without calling it stale.
        if self._challenge and self._uses == 1 and not stale:
            self._refused.add(_method(self._challenge))
        # With a digest on offer, the password is never sent in the clear.
        known = [c for method in _HASHES for c in offered if _method(c) == method]
        known = known or [c for c in offered if _method(c) == _BASIC]
        if offered and not known:
            asked = re.sub(r"[^\w-]", "", _method(offered[0]))[:40]
            raise ValueError(f"the server asks for a kind of login that is not supported ({asked})")
        self._challenge = next((c for c in known if _method(c) not in self._refused), None)
        self._uses = 0
        return self._challenge is not None

    def headers(self, target: str) -> dict[str, str]:
        """For a GET of this path and query."""
        if self._challenge is None:
            return {}
        self._uses += 1
        if _method(self._challenge) == _BASIC:
            login = base64.b64encode(f"{self._username}:{self._password}".encode())
            return {"Authorization": f"Basic {login.decode()}"}
        return {"Authorization": f"Digest {self._digest(self._challenge, target)}"}

    def _digest(self, challenge: Challenge, target: str) -> str:
        def digest(*parts: str) -> str:
            text = ":".join(parts).encode(errors="surrogateescape")
            return hashlib.new(_HASHES[_method(challenge)], text).hexdigest()

        realm, nonce = challenge.get("realm", ""), challenge.get("nonce", "")
        count, own_nonce = f"{self._uses:08x}", secrets.token_hex(8)
        offers = re.findall(r"[\w-]+", challenge.get("qop", "").lower())
        qop = next((qop for qop in ("auth", "auth-int") if qop in offers), None)
        for_session = challenge.get("algorithm", "").lower().endswith("-sess")
        secret = digest(self._username, realm, self._password)
        secret = digest(secret, nonce, own_nonce) if for_session else secret
        request = digest("GET", target, digest()) if qop == "auth-int" else digest("GET", target)
        signed = [nonce, count, own_nonce, qop] if qop else [nonce]
        quoted = {
            "username": self._username,
            "realm": realm,
            "nonce": nonce,
            "uri": target,
            "response": digest(secret, *signed, request),
            "opaque": challenge.get("opaque"),
            "cnonce": own_nonce if qop or for_session else None,
        }
        bare = {"algorithm": challenge.get("algorithm"), "qop": qop, "nc": qop and count}
        fields = [f"{key}={_quote(value)}" for key, value in quoted.items() if value is not None]
        return ", ".join(fields + [f"{key}={value}" for key, value in bare.items() if value])


def _challenges(header: str) -> list[Challenge]:
    challenges: list[Challenge] = []
    for match in _SCHEME_OR_PARAMETER.finditer(header):
        name, quoted, bare = match[1].lower(), match[2], match[3]
        if name in ("auth", "auth-int") and challenges:  # the rest of a list that lacks its quotes
            challenges[-1]["qop"] = f"{challenges[-1].get('qop')},{name}"
        elif quoted is None and bare is None:
            challenges.append({"": name})
        elif challenges:
            challenges[-1][name] = bare if quoted is None else re.sub(r"\\(.)", r"\1", quoted)
    return challenges


def _method(challenge: Challenge) -> str:
    """A digest's hash, or else the scheme."""
    if challenge[""] != "digest":
        return challenge[""].upper()
    return re.sub(
        r"^SHA(?=256|512)", "SHA-", (challenge.get("algorithm") or "MD5").upper().removesuffix("-SESS")
    )


def _quote(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
