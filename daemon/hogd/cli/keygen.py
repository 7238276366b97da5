"""`hogd keygen`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from hogd.config.curve_keys import PUBLIC_SUFFIX, SECRET_SUFFIX
from hogd.core.errors import InputError
from hogd.outputs.zeromq.server_sockets import new_key_pair


@click.command("keygen")
@click.argument("name", type=click.Path(dir_okay=False))
def command(name: str) -> None:
    """Write a key pair to NAME.key (secret) and NAME.pub, and print the public key.

    Make one pair for the daemon and one for each subscriber.
    """
    stem = name.removesuffix(SECRET_SUFFIX).removesuffix(PUBLIC_SUFFIX)
    if not stem.rpartition("/")[2]:
        raise InputError(f"{name!r} does not name the pair; write a name such as keys/daemon")
    secret_file, public_file = Path(stem + SECRET_SUFFIX), Path(stem + PUBLIC_SUFFIX)
    for path in (secret_file, public_file):
        if os.path.lexists(path):
            raise InputError(f"{path} exists, and a key is never overwritten; choose another name")
    public_key, secret_key = new_key_pair()
    _create(secret_file, secret_key, mode=0o600)
    _create(public_file, public_key, mode=0o644)
    click.echo(f"Wrote {secret_file} (keep it secret) and {public_file}. The public key:", err=True)
    click.echo(public_key)


def _create(path: Path, key: str, mode: int) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w") as file:
            file.write(key + "\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
