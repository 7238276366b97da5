"""Fetches a network from the Hugging Face hub, and checks the files that a network is made of."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import re
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any, TypeVar

from hogd.core.errors import InputError
from hogd.core.memory_limits import require_memory

MAX_BYTES = 2 << 30
"""Of a network with its external data."""
SIDE_FILES = ("config.json", "preprocessor_config.json")
"""In which the Transformers library keeps the classes and the preparation of the input."""

_COPIES_WHILE_LOADING = 2
_HUB_NAME = re.compile(r"hf://(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/(?P<file>.+\.(?i:onnx))")
_AnyPath = TypeVar("_AnyPath", Path, PurePosixPath)


def extra_module(name: str) -> ModuleType:
    # Each is read when its library is imported. Without them, both report their use to their makers.
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"ONNX models need the extra: pip install 'hogd[onnx]' ({error})") from None


@functools.cache
def download(name: str) -> Path:
    """The file in the hub's local cache. Once it is there, no start waits for the hub."""
    if not (parts := _HUB_NAME.fullmatch(name)) or ".." in parts["file"].split("/"):
        raise InputError(f"cannot load the model {name}: write it as hf://OWNER/REPO/FILE.onnx")
    hub = extra_module("huggingface_hub")
    fetch = functools.partial(hub.hf_hub_download, parts["repo"], revision=parts["revision"])

    def cached_or_fetched(file: PurePosixPath, *optional: PurePosixPath) -> Path:
        with contextlib.suppress(hub.errors.LocalEntryNotFoundError):
            return Path(fetch(str(file), local_files_only=True))
        _check_size(fetch(str(file), dry_run=True).file_size or 0)
        for side in optional:  # First, so that a cached network never lacks them.
            try:
                fetch(str(side))
            except Exception as error:
                if not _is_not_found(error):
                    raise
        return Path(fetch(str(file)))

    network = PurePosixPath(parts["file"])
    try:
        path = cached_or_fetched(network, *(each for side in SIDE_FILES for each in _places(network, side)))
        for location in _external_locations(path):
            cached_or_fetched(network.parent / location)
    except Exception as error:  # The hub's errors have no common base.
        missing = _is_not_found(error)
        cause = "the hub has no such file, or lacks its weights" if missing else " ".join(str(error).split())
        raise InputError(f"cannot load the model {name}: {cause}") from None
    return path


def _is_not_found(error: BaseException | None) -> bool:
    """A mirror's 404 lacks the hub's own header, and the client wraps it as a failure to connect."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    return error is not None and (status == HTTPStatus.NOT_FOUND or _is_not_found(error.__cause__))


def _places(network: _AnyPath, name: str) -> list[_AnyPath]:
    """Where a side file may be. The hub's repositories keep their networks in a folder `onnx`."""
    folder = network.parent
    return [folder / name, folder.parent / name] if folder.name == "onnx" else [folder / name]


def checked_files(path: Path) -> list[Path]:
    """The network's file, and those that hold its weights."""
    # In the hub's cache, the files of a folder are links into one other folder.
    folders = (path.parent.resolve(), path.resolve().parent)
    files = [path]
    for location in _external_locations(path):
        files.append(file := path.parent / location)
        if not any(file.resolve().is_relative_to(folder) for folder in folders):
            raise _outside(location)
        if not file.is_file():
            raise InputError(f"its weights are in {file}, which is missing")
    _check_size(sum(file.stat().st_size for file in files))
    return files


def side_file(path: Path, name: str) -> dict[str, Any]:
    """Empty if there is none."""
    for file in filter(Path.is_file, _places(path, name)):
        try:
            content = json.loads(file.read_bytes())
        except ValueError as error:
            raise InputError(f"{file} is not JSON: {error}") from None
        return content if isinstance(content, dict) else {}
    return {}


def _external_locations(path: Path) -> list[str]:
    if not path.is_file():
        raise InputError("it is not a file")
    _check_size(path.stat().st_size)
    onnx, protobuf = extra_module("onnx"), extra_module("google.protobuf.message")
    content = path.read_bytes()
    if content.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the network; run `git lfs pull`, or download the file")
    try:
        network = onnx.ModelProto.FromString(content)
    except protobuf.DecodeError:
        raise InputError("the file is truncated or damaged, or is not ONNX") from None
    if not network.graph.output:
        raise InputError("the file holds no network" if content else "the file is empty")

    def tensors(message: Any) -> Iterator[Any]:
        if isinstance(message, onnx.TensorProto):
            yield message
            return
        for field, value in message.ListFields():
            if field.message_type:
                for part in [value] if isinstance(value, protobuf.Message) else value:
                    yield from tensors(part)

    entries = (entry for tensor in tensors(network) for entry in tensor.external_data)
    locations = sorted({os.fsdecode(entry.value) for entry in entries if entry.key == "location"})
    for location in locations:
        if location.startswith("/") or ".." in location.split("/") or "\0" in location:
            raise _outside(location)
    return locations


def _outside(location: str) -> InputError:
    return InputError(f"it points at {location!r}, which is outside its folder; hogd reads no such file")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is {size / 2**30:.2f} GiB; the limit is {MAX_BYTES >> 30} GiB")
    require_memory(_COPIES_WHILE_LOADING * size, "the network", "use a smaller one, or raise the limit")
