"""The settings that hold from the daemon's start to its exit."""

from __future__ import annotations

from hogd.config.daemon import Config


def restart_needed(config: Config, first: Config) -> list[str]:
    """The keys in which a reloaded configuration cannot take effect."""
    fixed = _fixed_settings(first)
    return [key for key, value in _fixed_settings(config).items() if value != fixed[key]]


def as_running(config: Config, first: Config) -> Config:
    """With the store that is in use, which the outputs read."""
    moved = "store.path" in restart_needed(config, first)
    return config.model_copy(update={"store": first.store}) if moved else config


def _fixed_settings(config: Config) -> dict[str, object]:
    publish = config.publish
    return {
        "camera_processes": config.camera_processes,
        "cluster": config.cluster,
        "publish.bind": publish.bind,
        "publish.replay": publish.replay,
        "publish.buffer_mb": publish.buffer_mb,
        "publish.curve.secret_key": publish.curve and publish.curve.secret_key,
        "store.path": config.store and config.store.path,
    }
