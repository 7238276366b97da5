"""From a stream's configuration to what the engine is told."""

from hogd.config.stream import StreamConfig
from hogd.engine.kinds import load_any_model
from hogd.engine.settings import DetectorSettings


def detector_settings(config: StreamConfig) -> DetectorSettings:
    """Loads the models."""
    return DetectorSettings(
        models=tuple(load_any_model(model, onnx=config.onnx) for model in config.model),
        min_height=config.min_height,
        max_height=config.max_height,
        min_score=config.min_score,
        pyramid=config.pyramid,
        scale_step=config.scale_step,
        suppression=config.suppression,
        min_distance=config.min_distance,
        masks=tuple(mask.polygon for mask in config.masks.values()),
        labels=config.labels,
    )
