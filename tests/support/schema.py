"""The published JSON Schema, tightened so that a field which it does not describe is an error too."""

import json
from pathlib import Path

from jsonschema import Draft202012Validator

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "messages.schema.json").read_text())


def check_message(message, definition=None):
    definitions = {
        name: {**rules, "unevaluatedProperties": False}
        if "properties" in rules and name != "message"
        else rules
        for name, rules in SCHEMA["$defs"].items()
    }
    root = {"$id": "urn:hogd:messages", **SCHEMA, "$defs": definitions}
    Draft202012Validator(root).evolve(schema=definitions[definition] if definition else root).validate(
        message
    )
