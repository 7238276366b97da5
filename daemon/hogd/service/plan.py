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
    opened, loaded = set(), []
    for name, config in configs.items():
        try:
            loaded.append(detector_settings(config))  # A model that nothing holds is parsed anew.
            # Opening a pipe would use up its start.
            if not (config.live or config.is_url or config.source in opened or Path(config.source).is_fifo()):
                with open_source(config):
                    opened.add(config.source)
        except InputError as error:
            raise InputError(f"stream {name}: {error}") from None


def _local_devices(config: Config) -> list[Device]:
    return working_devices(config.device) if config.needs_device else []


@dataclass(frozen=True)
class Plan:
    config: Config
    devices: list[Device]
    settings: dict[str, DetectorSettings]
    added: list[str]
    restarted: list[str]
    removed: list[str]
    reshaped: list[str]
    """Only their lines, zones or masks differ, so they run on and keep their tracks."""

    @classmethod
    def first(cls, config: Config) -> Plan:
        settings = {name: detector_settings(stream) for name, stream in config.enabled_streams.items()}
        return cls(config, _local_devices(config), settings, list(settings), [], [], [])

    def next(self, config: Config, failed: Collection[str]) -> Plan:
        """Raises whatever would keep a stream from starting. The `failed` ones are tried again."""
        config = self._on_same_cluster(config)
        devices = _local_devices(config)
        running_on = [
            name
            for name in self._alike(config)
            if name not in failed
            and (
                config.device == self.config.device
                if config.on_cluster(config.streams[name])
                else set(self.devices) <= set(devices)
            )
            # A file may be replaced.
            and detector_settings(config.streams[name]).models == self.settings[name].models
        ]
        return self._keeping(running_on, config, devices, failed)

    def edited(self, config: Config) -> Plan:
        """As `next`, but no stream is touched for anything other than its own settings."""
        config = self._on_same_cluster(config)
        return self._keeping(self._alike(config), config, self.devices or _local_devices(config), ())

    def _on_same_cluster(self, config: Config) -> Config:
        return config.model_copy(update={"cluster": self.config.cluster})

    def _alike(self, config: Config) -> list[str]:
        old = self.config.enabled_streams
        return [
            name
            for name, new in config.enabled_streams.items()
            if name in old and new.same_but_for_shapes(old[name])
        ]

    def _keeping(
        self, names: list[str], config: Config, devices: list[Device], failed: Collection[str]
    ) -> Plan:
        old, new = self.config.enabled_streams, config.enabled_streams
        kept = {name: self.settings[name] for name in names}
        starting = {name: stream for name, stream in new.items() if name not in kept}
        check_streams(starting)
        running = {name: stream for name, stream in old.items() if name not in failed}
        if devices:
            MemoryPlan(devices[0]).replace(running, starting | {name: old[name] for name in kept})
        return Plan(
            config,
            devices,
            settings=kept | {name: detector_settings(stream) for name, stream in starting.items()},
            added=[name for name in starting if name not in old],
            restarted=[name for name in starting if name in old],
            removed=[name for name in old if name not in new],
            reshaped=[name for name in kept if new[name] != old[name]],
        )

    def __str__(self) -> str:
        changes = {verb: getattr(self, verb) for verb in ("added", "restarted", "reshaped", "removed")}
        parts = [f"{verb} {', '.join(names)}" for verb, names in changes.items() if names]
        return "; ".join(parts) or "no stream changed"
