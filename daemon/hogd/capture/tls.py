"""Which TLS servers a stream accepts. Python's `ssl` decides, as FFmpeg's rules change with its release."""

from __future__ import annotations

import functools
import logging
import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from hogd.capture.faults import SourceError, no_answer, socket_cause, wrong_name
from hogd.config.certificates import read_certificates
from hogd.config.stream import StreamConfig

log = logging.getLogger(__name__)

_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
_NAMELESS = (
    "the server's certificate names no host, so it cannot be verified over RTSP or RTMP; "
    "give the camera one with a subjectAltName"
)
_LEGACY_SERVER_CONNECT = 0x4  # `ssl` names this option from Python 3.12 on.


@dataclass(frozen=True)
class _Server:
    certificate: bytes
    context: ssl.SSLContext
    """Accepts this server."""
    names: list[str]
    """The host names by which FFmpeg would accept its certificate."""


def verifies(config: StreamConfig) -> bool:
    return bool(config.tls_verify or config.tls_certificate)


def warn_if_unverified(config: StreamConfig) -> None:
    if _uses_tls(config) and config.tls_verify is None and not config.tls_certificate:
        _warn_once(config.shown_source)


@functools.cache
def _warn_once(source: str) -> None:
    log.warning(
        "%s: its certificate is not verified; set `tls_verify: true` or `tls_certificate` to verify it, "
        "or `tls_verify: false` to accept any",
        source,
    )


def client_context(config: StreamConfig) -> ssl.SSLContext:
    if not verifies(config):
        return _accepting_any()
    if config.tls_certificate and _uses_tls(config):
        return _examine(config).context
    return trusting(_given_certificates(config))


@contextmanager
def ffmpeg_options(config: StreamConfig) -> Iterator[dict[str, str]]:
    """FFmpeg names no cause, so the server is examined first. FFmpeg then checks its own connection."""
    if not (verifies(config) and _uses_tls(config)):
        yield {"tls_verify": "0"}
        return
    server = _examine(config)
    if not server.names:
        raise SourceError(config.shown_source, _NAMELESS)
    with tempfile.NamedTemporaryFile("w", suffix=".pem") as trusted:
        certificates = {server.certificate, *server.context.get_ca_certs(binary_form=True)}
        trusted.writelines(map(ssl.DER_cert_to_PEM_cert, certificates))
        trusted.flush()
        yield {"tls_verify": "1", "ca_file": trusted.name, "verifyhost": server.names[0]}


def _uses_tls(config: StreamConfig) -> bool:
    return config.source.partition("://")[0] in _PORTS


def _given_certificates(config: StreamConfig) -> list[bytes]:
    try:
        return read_certificates(config.tls_certificate) if config.tls_certificate else []
    except ValueError as error:
        raise SourceError(config.shown_source, str(error)) from None


@functools.cache
def _accepting_any() -> ssl.SSLContext:
    """Old cameras have only TLS 1.0, short keys or RSA key exchange."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.options |= _LEGACY_SERVER_CONNECT
    return context


def trusting(certificates: list[bytes], *, any_name: bool = False) -> ssl.SSLContext:
    """With no certificates, the machine's. Not the default context, whose strictness varies with Python."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.check_hostname = not any_name
    if certificates:
        context.load_verify_locations(cadata=b"".join(certificates))
    else:
        context.load_default_certs()
    return context


def _examine(config: StreamConfig) -> _Server:
    """A camera's own certificate is trusted whatever its name, as few have their address in it."""
    given = _given_certificates(config)
    try:
        try:
            context = trusting(given)
            return _Server(_handshake(config, context)[0], context, [urlsplit(config.source).hostname or ""])
        except ssl.SSLCertVerificationError as error:
            if not (given and wrong_name(error)):
                raise
            certificate, details = _handshake(config, trusting(given, any_name=True))
            if certificate not in given:
                raise
            return _Server(certificate, trusting([certificate], any_name=True), _names(details))
    except TimeoutError:
        cause = no_answer(config.open_timeout)
    except (OSError, UnicodeError) as error:
        cause = socket_cause(error)
    raise SourceError(config.shown_source, cause)


def _handshake(config: StreamConfig, context: ssl.SSLContext) -> tuple[bytes, dict[str, Any]]:
    url = urlsplit(config.source)
    with (
        socket.create_connection((url.hostname, url.port or _PORTS[url.scheme]), config.open_timeout) as tcp,
        context.wrap_socket(tcp, server_hostname=url.hostname) as tls,
    ):
        return tls.getpeercert(binary_form=True) or b"", tls.getpeercert() or {}


def _names(details: dict[str, Any]) -> list[str]:
    """An address counts only where it is marked as one, and the common name only where there is no other."""
    alternatives = [entry for entry in details.get("subjectAltName", ()) if entry[0] in ("DNS", "IP Address")]
    common = [entry for part in details["subject"] for entry in part if entry[0] == "commonName"]
    return [
        name for kind, name in alternatives or common if kind == "IP Address" or name.strip("0123456789.")
    ]
