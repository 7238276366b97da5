import json

import pytest
from click.testing import CliRunner

from hogd.cli.tail import command
from hogd.core.errors import HogdError
from tests.support.outputs import CAMERA, DEADLINE, analysed, beating, config_for, crossing, tcp_endpoint


def tail(*arguments):
    result = CliRunner().invoke(command, ["--timeout", str(DEADLINE), *arguments], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_it_filters_catches_up_and_stops_at_a_count():
    endpoint = tcp_endpoint()
    with beating(config_for(endpoint, {"door": CAMERA, "yard": CAMERA})) as outputs:
        for stream in ("door", "yard"):
            outputs.publish(stream, analysed(0, events=[crossing(1), crossing(2), crossing(3)]))
        events = tail(endpoint.removeprefix("tcp://"), "--catch-up", "-t", "events", "-s", "yard", "-n", "2")
        [status] = tail(endpoint, "-t", "status", "-n", "1")
    assert [(event["stream"], event["track"]) for event in events] == [("yard", 1), ("yard", 2)]
    assert status["state"] == "running"


def test_a_time_out_is_a_failure_with_a_cause():
    with pytest.raises(HogdError, match=r"no message within 0\.1 s"):
        tail(tcp_endpoint(), "--timeout", "0.1")
