"""The whole configuration file."""

from __future__ import annotations

from pydantic import Field

from hogd.config.fields import Section, StreamName
from hogd.config.outputs import PublishConfig, StoreConfig, WebConfig
from hogd.config.stream import StreamConfig

MAX_STREAMS = 1024


class Config(Section):
    significant_when_empty = ("store", "web")

    device: str = Field("auto", description="auto, cpu, gpu, or part of a device's name.")
    publish: PublishConfig = Field(default_factory=PublishConfig, description="The ZeroMQ sockets.")
    store: StoreConfig | None = Field(None, description="Keeps events on disk.")
    web: WebConfig | None = Field(None, description="Serves the page and the metrics.")
    streams: dict[StreamName, StreamConfig] = Field(
        min_length=1, max_length=MAX_STREAMS, description="The cameras and recordings, by name."
    )
