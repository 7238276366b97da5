import stat

import pytest
import zmq
from click.testing import CliRunner
from zmq.utils import z85

from hogd.cli.keygen import command
from hogd.config.curve_keys import is_key
from hogd.config.loading import load_config
from hogd.core.errors import InputError
from hogd.outputs.zeromq.server_sockets import new_key_pair


def keygen(name):
    return CliRunner().invoke(command, [str(name)], catch_exceptions=False)


def load(folder, curve):
    path = folder / "hogd.yaml"
    path.write_text(f"publish:\n  curve:\n{curve}streams:\n  door: {{source: door.mp4}}\n")
    return load_config(path).publish.curve


def test_a_pair_is_written_and_only_its_public_half_is_shown(tmp_path):
    result = keygen(tmp_path / "keys" / "site.daemon")
    secret_file = tmp_path / "keys" / "site.daemon.key"
    secret, public = secret_file.read_text().strip(), secret_file.with_suffix(".pub").read_text()
    assert result.stdout == public == zmq.curve_public(secret.encode()).decode() + "\n"
    assert stat.S_IMODE(secret_file.stat().st_mode) == 0o600
    assert secret not in result.output
    curve = load(tmp_path, "    secret_key_file: keys/site.daemon.key\n    clients: [keys/site.daemon.pub]\n")
    assert (curve.secret_key.get_secret_value(), curve.clients) == (secret, (public.strip(),))


@pytest.mark.parametrize("existing", ["old.key", "old.pub"])
def test_nothing_is_overwritten(tmp_path, existing):
    (tmp_path / existing).write_text("precious")
    with pytest.raises(InputError, match="never overwritten"):
        keygen(tmp_path / "old.key")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_keys_can_be_pasted_into_a_configuration_as_they_are(tmp_path):
    keys = tuple(key for _ in range(100) for key in new_key_pair())
    curve = load(
        tmp_path, f"    secret_key: {keys[1]}\n    clients:\n" + "".join(f"    - {k}\n" for k in keys)
    )
    assert (curve.secret_key.get_secret_value(), curve.clients) == (keys[1], keys)


def test_a_missing_or_wrong_key_file_is_named(tmp_path):
    secret = f"    secret_key: {new_key_pair()[1]}\n"
    with pytest.raises(InputError, match=r"key file .*nobody\.pub: No such file"):
        load(tmp_path, f"{secret}    clients: [nobody.pub]\n")
    (tmp_path / "ssh.pub").write_text("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 me@example\n")
    with pytest.raises(InputError, match=r"ssh\.pub does not hold a key"):
        load(tmp_path, f"{secret}    clients: [ssh.pub]\n")


def test_the_wrong_half_of_a_pair_is_refused(tmp_path):
    keygen(tmp_path / "a")
    with pytest.raises(InputError, match=r"a\.key is the wrong half.*needs the \.pub"):
        load(tmp_path, "    secret_key_file: a.key\n    clients: [a.key]\n")
    with pytest.raises(InputError, match=r"a\.pub is the wrong half.*needs the \.key"):
        load(tmp_path, "    secret_key_file: a.pub\n    clients: [a.pub]\n")


def test_only_what_decodes_to_32_bytes_is_a_key():
    assert is_key(z85.encode(b"\xff" * 32).decode())
    assert not any(map(is_key, ["", "%nSc1" * 8, "a" * 39, "a" * 45, "a" * 39 + "_"]))


def test_a_folder_alone_does_not_get_hidden_files(tmp_path):
    with pytest.raises(InputError, match="does not name the pair"):
        keygen(f"{tmp_path}/keys/")
    assert not list(tmp_path.iterdir())
