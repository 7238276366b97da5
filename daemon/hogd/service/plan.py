"""What a configuration asks of the streams, found out before any is started or stopped."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from hogd.capture.sources import open_source
from hogd.config.daemon import Config
from hogd.config.stream import StreamConfig
from hogd.core.errors import InputError
from hogd.engine.self_test import working_devices
from hogd.engine.settings import DetectorSettings
from hogd.opencl.device import Device
from hogd.pipeline.memory import MemoryPlan
from hogd.pipeline.settings import detector_settings


def check_streams(configs: Mapping[str, StreamConfig]) -> None:
    """Refuses a model or a local recording that cannot be read."""
    opened = set()
    for name, config in configs.items():
        try:
            detector_settings(config)
            # Opening a pipe would use up its start.
            if not (config.live or config.is_url or config.source in opened or Path(config.source).is_fifo()):
                with open_source(config):
                    opened.add(config.source)
        except InputError as error:
            raise InputError(f"stream {name}: {error}") from None


@dataclass(frozen=True)
class Plan:
    config: Config
    devices: list[Device]
    settings: dict[str, DetectorSettings]
    added: list[str]
    restarted: list[str]
    removed: list[str]

    @classmethod
    def first(cls, config: Config) -> Plan:
        settings = {name: detector_settings(stream) for name, stream in config.streams.items()}
        return cls(config, working_devices(config.device), settings, list(config.streams), [], [])

    def next(self, config: Config, failed: Collection[str]) -> Plan:
        """Raises whatever would keep a stream from starting. The `failed` ones are tried again."""
        devices, old, new = working_devices(config.device), self.config.streams, config.streams
        kept = {
            name: self.settings[name]
            for name, stream in new.items()
            if stream == old.get(name)
            and name not in failed
            and set(self.devices) <= set(devices)
            and detector_settings(stream).models == self.settings[name].models  # A file may be replaced.
        }
        starting = {name: stream for name, stream in new.items() if name not in kept}
        check_streams(starting)
        MemoryPlan(devices[0]).replace({name: old[name] for name in old if name not in failed}, new)
        return Plan(
            config,
            devices,
            settings=kept | {name: detector_settings(stream) for name, stream in starting.items()},
            added=[name for name in starting if name not in old],
            restarted=[name for name in starting if name in old],
            removed=[name for name in old if name not in new],
        )

    def __str__(self) -> str:
        changes = {"added": self.added, "restarted": self.restarted, "removed": self.removed}
        parts = [f"{verb} {', '.join(names)}" for verb, names in changes.items() if names]
        return "; ".join(parts) or "no stream changed"
