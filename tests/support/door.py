"""The clip in which six people come in from below, one at a time, stand, and leave to the right."""

from collections import Counter
from dataclasses import replace

import numpy as np

from hogd.capture.sources import open_source
from hogd.config.loading import make_stream
from hogd.pipeline.stream_analysis import analyse

CLIP = "clips/one-by-one-person-detection.mp4"
HALF_IN_VIEW = (6.6, 23.2, 50.9, 75.1, 92.8, 124.2)
"""Model-labelled, in seconds: when each is in view down to the waist."""
AT_THE_SIDE = (19.2, 44.2, 69.2, 86.1, 119.1, 135.3)
RIGHT_COUNTS = {("entry", "right"): 6, ("exit", "right"): 6}


def watch_door(data, engine, wanted, *, mirrored, model="people"):
    """Analyses the frames whose index is `wanted`. Gives the counts, and when each id first showed."""
    top, bottom = ([0.2, 1], [0.2, 0]) if mirrored else ([0.8, 0], [0.8, 1])
    lines = {
        "entry": {"from": [0, 0.65], "to": [1, 0.65], "anchor": "centre"},
        "exit": {"from": top, "to": bottom, "anchor": "centre"},
    }
    config = make_stream(source=str(data / CLIP), model=model, health=False, lines=lines)
    counts, first_seen = Counter(), {}
    with open_source(config) as source:
        frames = (frame for frame in source.frames() if wanted(frame.index))
        if mirrored:
            frames = (
                replace(each, luma=np.ascontiguousarray(each.luma[:, ::-1]), picture=None) for each in frames
            )
        for analysed in analyse(frames, config, engine):
            counts.update((event.fields["line"], event.fields["direction"]) for event in analysed.events)
            for track in set(analysed.detections.tracks.tolist()) - {-1}:
                first_seen.setdefault(track, analysed.frame.pts)
    return dict(counts), list(first_seen.values())
