"""The examples load, and the manual lists them."""

import re
import shutil
from pathlib import Path

import pytest
import zmq

from hogd.config.loading import load_config
from hogd.pipeline.settings import detector_settings

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "config.md").read_text()
EXAMPLES = sorted((ROOT / "config").glob("*.yaml"))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A copy of the examples, with the keys and secrets that they ask for."""
    folder = shutil.copytree(ROOT / "config", tmp_path / "config")
    (tmp_path / "daemon").symlink_to(ROOT / "daemon")
    (folder / "keys").mkdir()
    public, secret = zmq.curve_keypair()
    files = {"keys/control-room.pub": public, "daemon.key": secret, "cameras": b"a", "web": b"b" * 32}
    files |= dict.fromkeys(("cameras.password", "mqtt.password", "hook.key"), b"d")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(folder))
    monkeypatch.setenv("DOOR_PASSWORD", "c")
    monkeypatch.delenv("RECORDING", raising=False)
    return folder


@pytest.mark.parametrize("name", [example.name for example in EXAMPLES])
def test_each_example_loads_and_is_in_the_manual(installed, name):
    for stream in load_config(installed / name).streams.values():
        assert stream.live or Path(stream.source).is_file()
        assert detector_settings(stream).models
    assert f"(../config/{name})" in MANUAL


def test_the_starting_file_loads_with_its_optional_lines(installed, load):
    config = load(re.sub(r"# ( *\w+:)", r"\1", (installed / "hogd.yaml").read_text()))
    assert config.web
    assert config.store
    assert config.streams["door"].password
