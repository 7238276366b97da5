"""The `publish`, `store` and `web` sections."""

from __future__ import annotations

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, model_validator

from hogd.config.fields import LocalPath, Secret, Section, is_loopback, read_secret, refusal, resolve_path

_ADDRESS = re.compile(r"(?P<host>\[[0-9A-Fa-f:.]+\]|[\w.*-]+):(?P<port>[0-9]{1,5})")
_Z85_KEY = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")
_LAST_PORT = 65535


def split_address(address: str) -> tuple[str, int]:
    """The host and port of `HOST:PORT`. An IPv6 host keeps its brackets."""
    match = _ADDRESS.fullmatch(address)
    if not match or not 1 <= int(match["port"]) <= _LAST_PORT:
        raise ValueError(f"needs a host and a port from 1 to {_LAST_PORT}, such as 127.0.0.1:5555")
    return match["host"], int(match["port"])


def _check_endpoint(endpoint: str) -> str:
    scheme, _, address = endpoint.partition("://")
    if scheme not in ("tcp", "ipc") or not address:
        raise ValueError("must be tcp://HOST:PORT or ipc://PATH")
    if scheme == "tcp":
        split_address(address)
    return endpoint


def _check_address(address: str) -> str:
    split_address(address)
    return address


def _is_local(endpoint: str) -> bool:
    scheme, _, address = endpoint.partition("://")
    return scheme == "ipc" or is_loopback(split_address(address)[0])


def next_endpoint(endpoint: str) -> str:
    """Where the replay socket is, unless it is configured."""
    scheme, _, address = endpoint.partition("://")
    if scheme != "tcp":
        return f"{endpoint}.replay"
    host, port = split_address(address)
    return f"tcp://{host}:{port + 1}"


def _check_secret_key(key: SecretStr) -> SecretStr:
    if not _Z85_KEY.fullmatch(key.get_secret_value()):
        raise ValueError("is not a CURVE key of 40 characters; `hogd keygen` makes one")
    return key


def _public_key(key_or_file: str, info: ValidationInfo) -> str:
    path = resolve_path(key_or_file, info)
    if _Z85_KEY.fullmatch(key_or_file) and not path.is_file():
        return key_or_file
    key = read_secret(path).strip()
    if not _Z85_KEY.fullmatch(key):
        raise ValueError(f"{path} does not hold a CURVE key of 40 characters")
    return key


Endpoint = Annotated[str, AfterValidator(_check_endpoint)]
PublicKeys = Annotated[
    tuple[Annotated[str, AfterValidator(_public_key)], ...],
    BeforeValidator(lambda keys: [keys] if isinstance(keys, str) else keys),
]


class CurveConfig(Section):
    secrets = ("secret_key",)

    secret_key: Annotated[Secret, AfterValidator(_check_secret_key)] = Field(
        description="The daemon's secret key."
    )
    secret_key_file: LocalPath | None = Field(None, description="A file that holds `secret_key`.")
    clients: PublicKeys = Field(
        min_length=1, description="The public keys that may connect, or files that hold one each."
    )


class PublishConfig(Section):
    significant_when_empty = ("curve",)

    bind: Endpoint = Field("tcp://127.0.0.1:5555", description="Where messages are published.")
    replay: Endpoint = Field(
        "tcp://127.0.0.1:5556", description="Where missed messages are served; by default the next port."
    )
    wait_for_subscribers: int = Field(
        0, ge=0, le=1000, description="Read no frame until this many have subscribed."
    )
    buffer_mb: float = Field(64, gt=0, le=65536, description="Recent messages kept for replay, in MiB.")
    insecure: bool = Field(False, description="Allow an address other than loopback without `curve`.")
    curve: CurveConfig | None = Field(None, description="Encrypts both sockets and admits listed clients.")

    @classmethod
    def rewrite(cls, keys: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if not isinstance(keys.get("bind"), str):
            return keys
        try:
            return {"replay": next_endpoint(_check_endpoint(keys["bind"])), **keys}
        except ValueError as error:
            raise refusal("bind", str(error)) from None

    @model_validator(mode="after")
    def _check_exposure(self) -> Self:
        if self.replay == self.bind:
            raise refusal("replay", "must differ from bind")
        for key in ("bind", "replay"):
            if not (self.curve or self.insecure or _is_local(getattr(self, key))):
                raise refusal(key, "is open to the network; add `curve`, or `insecure: true` to allow that")
        return self


class StoreConfig(Section):
    path: LocalPath = Field(description="The SQLite file that keeps events.")
    retention_days: float = Field(30, gt=0, le=36500, description="Older events are deleted.")
    snapshots: bool = Field(False, description="Keep a JPEG picture of each event.")
    snapshots_mb: float = Field(256, gt=0, le=2**20, description="The most that snapshots take, in MiB.")


class WebConfig(Section):
    secrets = ("token",)

    bind: Annotated[str, AfterValidator(_check_address)] = Field(
        "127.0.0.1:8080", description="HOST:PORT of the page, /metrics and /healthz."
    )
    token: Secret | None = Field(None, description="Asked of every visitor. Needed off loopback.")
    token_file: LocalPath | None = Field(None, description="A file that holds `token`.")

    @property
    def host(self) -> str:
        return split_address(self.bind)[0].strip("[]").replace("*", "0.0.0.0")

    @property
    def port(self) -> int:
        return split_address(self.bind)[1]

    @model_validator(mode="after")
    def _check_exposure(self) -> Self:
        if not (self.token or is_loopback(self.host)):
            raise refusal("bind", "is open to the network; add `token` or `token_file`")
        return self
