"""All that outside programs are written against, as `{name: {fact: value}}`.

For a release, `python -m tests.support.public_names > tests/releases/VERSION.json` records it.
"""

import dataclasses
import http.client
import inspect
import json
import re
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import click

import hogd
from hogd.cli.main import hogd as program
from hogd.config.loading import Config
from tests.support.daemon import PATIENCE, Daemon, Listener, stream
from tests.support.ports import free_port
from tests.support.schema import SCHEMA

_PROTOCOLS = {"__len__", "__iter__", "__next__", "__enter__", "__exit__", "__getitem__"}
_MESSAGES = ("frame", "event", "status", "replayRequest", "replayReply")
_REQUESTS = (
    "/",
    "/healthz",
    "/metrics",
    "/api/state",
    "/api/counts?minutes=60&step=1",
    "/api/frame?stream=door&width=320",
    "/api/snapshot",
    "/api/snapshot?stream=door&run=none&seq=0",
)


def library():
    for module in (hogd, hogd.ops):
        for name in module.__all__:
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            yield from _class(name, value) if inspect.isclass(value) else _function(name, value)


def _class(name, kind):
    yield from _function(name, kind)
    for base in kind.__mro__[1:-1]:
        if base.__module__ == "builtins" or base.__name__ in hogd.__all__:
            yield f"{name} is a {base.__name__}", {}
    own = [base for base in kind.__mro__ if base.__module__.startswith("hogd")]
    members = {member for base in own for member in (*vars(base), *inspect.get_annotations(base))}
    source = "".join(map(inspect.getsource, own))
    for member in sorted(members.union(re.findall(r"\bself\.(\w+)(?=[:,]| =)", source))):
        if not member.startswith("_") or member in _PROTOCOLS:
            yield from _function(f"{name}.{member}", getattr(kind, member, None))


def _function(name, value):
    yield name, {"value": value} if isinstance(value, int) else {}
    if not callable(value) or ".__" in name or (inspect.isclass(value) and issubclass(value, Exception)):
        return
    arguments = [each for each in inspect.signature(value).parameters.values() if each.name != "self"]
    for position, each in enumerate(arguments):
        variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        facts = {"position": position} if each.kind < each.KEYWORD_ONLY else {}
        if each.default is not each.empty:
            facts["default"] = _shown(each.default)
        elif not variadic:
            facts["required by"] = name
        yield f"{name}({each.kind.description if variadic else each.name})", facts


def _shown(default):
    """A dataclass may gain fields, which its own `repr` would show."""
    plain = dataclasses.is_dataclass(default) and default == type(default)()
    return f"{type(default).__name__}()" if plain else repr(default)


def commands():
    context = click.Context(program)
    named = {f"hogd {name}": program.get_command(context, name) for name in program.list_commands(context)}
    for name, command in {"hogd": program, **named}.items():
        yield name, {}
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        for each in command.params:
            facts = {"required by": name} if each.required else {}
            if isinstance(each.default, str | int | float | tuple):
                facts["default"] = repr(each.default)
            if each.multiple or each.nargs == -1:
                facts["repeats"] = True
            if each in arguments:
                yield f"{name} ARGUMENT {arguments.index(each) + 1}", facts
                continue
            for flag in (*each.opts, *each.secondary_opts):
                yield f"{name} {flag}", facts | {"takes a value": not each.is_flag}
                yield from ((f"{name} {flag} {choice}", {}) for choice in getattr(each.type, "choices", ()))


def config_keys():
    schema = Config.model_json_schema()
    yield from _described("config", schema, schema["$defs"], typed_by_users=True)


def message_fields():
    for kind in _MESSAGES:
        yield from _described(kind, SCHEMA["$defs"][kind], SCHEMA["$defs"], typed_by_users=False)


def _described(name, rules, definitions, typed_by_users):
    """The keys and the fixed values in a JSON Schema."""
    if not isinstance(rules, dict):
        return
    values = [*rules.get("enum", ()), *([rules["const"]] if "const" in rules else ())]
    for value in values + ([] if typed_by_users else rules.get("examples", [])):
        yield f"{name} = {json.dumps(value)}", {}
    inner = [(f"{name}.*", rules.get("additionalProperties")), (f"{name}[]", rules.get("items"))]
    inner += [(name, each) for word in ("allOf", "anyOf", "oneOf") for each in rules.get(word, ())]
    inner += [(name, rules.get("then")), (name, definitions.get(rules.get("$ref", "").rpartition("/")[2]))]
    for key, field in rules.get("properties", {}).items():
        facts = {"default": field["default"]} if field.get("default") is not None else {}
        if typed_by_users and key in rules.get("required", ()):
            facts["required by"] = name
        yield f"{name}.{key}", facts
        inner.append((f"{name}.{key}", field))
    for path, each in inner:
        yield from _described(path, each, definitions, typed_by_users)


def routes():
    """As a real daemon answers them."""
    port, clip = free_port(), Path(hogd.__file__).parent / "demo" / "plaza.mp4"
    streams = {"door": stream(clip, loop=True, min_height=300, max_fps=5)}
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(folder, streams, web={"bind": str(port)}, store={"path": "events.db"}) as daemon,
        Listener(daemon) as listener,
    ):
        listener.wait_for_state("door", "running")
        answers = {path: daemon.wait_until(partial(_answer, port, path), path) for path in _REQUESTS}
    for path, (status, kind, body) in answers.items():
        yield f"GET {path}", {"status": status, "type": kind}
        if kind == "application/json":
            yield from ((f"GET {path} .{key}", {}) for key in json.loads(body))
    for metric, kind in re.findall(r"# TYPE (hogd_\w+) (\w+)", answers["/metrics"][2].decode()):
        yield f"metric {metric}", {"type": kind}


def _answer(port, path):
    """None while the daemon says that it has nothing yet."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        if response.status not in (204, 503):
            return response.status, response.headers.get_content_type(), response.read()
    return None


PARTS = {part.__name__: part for part in (library, commands, config_keys, message_fields, routes)}


def _as_json(part):
    entries = (f"  {json.dumps(name)}: {json.dumps(facts)}" for name, facts in dict(PARTS[part]()).items())
    return f'"{part}": {{\n' + ",\n".join(entries) + "\n}"


if __name__ == "__main__":
    print("{" + ",\n".join(map(_as_json, PARTS)) + "}")
