"""Files of certificates that a stream or an output trusts."""

from __future__ import annotations

import binascii
import re
import ssl
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from hogd.config.fields import LocalPath

_LARGEST_FILE = 4 * 2**20
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")


def read_certificates(path: Path) -> list[bytes]:
    """Each in DER, from PEM or from the DER that browsers export. Raises ValueError."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > _LARGEST_FILE:
        raise ValueError(f"{path} is too large for certificates; the limit is 4 MiB")
    try:
        certificates = [binascii.a2b_base64(text) for text in _PEM.findall(content)] or [content]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(certificates))
    except (ssl.SSLError, ValueError):
        raise ValueError(f"{path} holds no certificate in PEM or DER, or a damaged one") from None
    return certificates


def _check_certificates(path: Path) -> Path:
    read_certificates(path)
    return path


CertificateFile = Annotated[LocalPath, AfterValidator(_check_certificates)]
