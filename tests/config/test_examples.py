"""The examples load, and the manual keeps up with the keys."""

import re
import shutil
from pathlib import Path

import pytest
import zmq

from hogd.config.daemon import Config
from hogd.config.loading import load_config
from hogd.config.problems import all_sections, keys_of
from hogd.config.stream import StreamConfig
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


def test_the_manual_has_a_row_with_the_default_of_each_key():
    rows = dict(re.findall(r"^\| `(\w+)` \| (.+?) \|", MANUAL, re.MULTILINE))
    fields = Config.model_fields | StreamConfig.model_fields
    assert rows.keys() == fields.keys()
    for key, default in rows.items():
        if default.startswith("`"):
            section = Config if key in Config.model_fields else StreamConfig
            least = {"streams": {"a": {"source": "a"}}} if section is Config else {"source": "a"}
            assert section.model_validate(least | {key: default.strip("`")}) == section.model_validate(least)
        else:
            assert fields[key].is_required() == (default == "required")


def test_every_other_key_is_described_on_a_page_that_the_manual_links():
    pages = "".join(
        (ROOT / "docs" / name).read_text() for name in set(re.findall(r"\]\((\w+\.md)\)", MANUAL))
    )
    for _, section in all_sections(Config):
        assert all(field.description for field in section.model_fields.values())
        assert [key for key in keys_of(section) if not re.search(rf"[`.]{key}`", MANUAL + pages)] == []
