"""Made-up results for the outputs that deliver to other machines."""

import time

from hogd.core.values import Event
from tests.support.outputs import CAMERA, config_for, crossing, status_where, tcp_endpoint

DOOR = {
    **CAMERA,
    "lines": {"gate": {"from": [0.5, 0], "to": [0.5, 1]}},
    "zones": {"mat": {"polygon": [[0, 0], [1, 0], [1, 1]]}},
}
RULES = {"blind": {"when": {"event": "camera_covered", "stream": "door"}}}


def site(streams=None, rules=RULES, endpoint=None, **sections):
    return config_for(endpoint or tcp_endpoint(), streams or {"door": DOOR}, rules=rules, **sections)


def cover(outputs):
    outputs.publish_events("door", [Event("camera_covered", 0.0)], time.time())


def uncover(outputs):
    recovery = Event("camera_recovered", 0.0, {"fault": "covered", "duration": 1.0})
    outputs.publish_events("door", [recovery], time.time())


def cross(outputs, tracks):
    outputs.publish_events("door", [crossing(track) for track in tracks], time.time())


def health_where(config, output, condition):
    status = status_where(config.publish.bind, lambda status: condition(status["outputs"][output]))
    return status["outputs"][output]


def failure(config, output):
    return health_where(config, output, lambda health: health["state"] == "failing")["cause"]
