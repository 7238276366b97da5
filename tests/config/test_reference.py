"""The generated reference and schema keep up with the keys, and the schema agrees with the loader."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from hogd.config.daemon import Config
from hogd.config.problems import all_sections, keys_of
from hogd.config.schema import editor_schema
from tests.support.commands import run_hogd
from tools.config_reference import DOCS, pages

EXAMPLES = sorted((Path(__file__).parents[2] / "config").glob("*.yaml"))
DOOR = "streams:\n  door:\n    source: a.mp4\n"


@pytest.fixture(scope="module")
def faults():
    schema = json.loads(editor_schema())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    return lambda text: [error.message for error in validator.iter_errors(yaml.safe_load(text))]


def test_the_generated_pages_are_up_to_date():
    stale = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run `make docs`"


def test_every_key_has_a_row_and_a_description():
    reference = pages()[DOCS / "config-reference.md"]
    for _, section in all_sections(Config):
        assert [key for key, field in section.model_fields.items() if not field.description] == []
        assert [key for key in keys_of(section) if f"\n| `{key}` |" not in reference] == []


def test_the_command_prints_the_schema():
    assert run_hogd("schema") == (0, editor_schema(), "")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_schema_accepts_the_examples(faults, example):
    assert faults(example.read_text()) == []


@pytest.mark.parametrize(
    "more",
    [
        "web:",
        "web: on",
        "web: 'off'",
        "web: {bind: 8080}",
        "publish:\nstore: off",
        "camera_processes: ${TWO}",
        "defaults: &near {min_height: 80}\nx-other: *near",
        "    model: people",
        "    model: [people, opencv-people]",
        "    min_height: ${HEIGHT:-64}",
        "    min_score: 1e-3",
        "    track: 'No'",
        "    transport: TCP",
        "    camera_format: MJPG",
        "    aspect: 16:9\n    start_time: '2026-03-28 22:30'",
        "    username: 7\n    password: 1234",
        "    zones:\n    max_fps:\n    loop:\n    pace:",
        "    perspective: off",
        "    perspective: [[0, 0, 0.1, 0.2], [0, 0.5, 0.1, 0.4]]",
        "    lines: {gate: {from: [0, '0.${TWO}'], to: [1, 1]}}",
    ],
)
def test_the_schema_accepts_what_loads(faults, load, monkeypatch, more):
    monkeypatch.setenv("TWO", "2")
    assert load(DOOR + more)
    assert faults(DOOR + more) == []


@pytest.mark.parametrize(
    "more",
    [
        "wbe: {}",
        "web: maybe",
        "store: {retention_days: 1}",
        "publish: {curve: {clients: a.pub}}",
        "    min_heigth: 64",
        "    min_height: tall",
        "    min_score: 50",
        "    track: perhaps",
        "    pace: slow",
        "    lines: {gate: {from: [0, 0]}}",
        "    lines: {gate: {from: [0, 0], to: [640, 480]}}",
        "    zones: {bay: {polygon: [[0, 0], [1, 1]]}}",
    ],
)
def test_the_schema_refuses_what_does_not(faults, refuse, more):
    assert refuse(DOOR + more)
    assert faults(DOOR + more)
