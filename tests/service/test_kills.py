"""`kill -9` of the real daemon."""

import random
import time

from tests.support.daemon import Daemon, stream
from tests.support.outputs import plain_socket, receive, stored_events, stored_total
from tests.support.ports import free_port

KILLS = 4


def test_each_published_event_is_in_the_store_once_whenever_the_daemon_is_killed(tmp_path, clip):
    # Everyone crosses some of these in every frame, so a commit is seldom far away.
    lines = {str(x): {"from": [x / 100, 0], "to": [x / 100, 1]} for x in range(30, 90)}
    streams = {name: stream(clip, pace="fast", loop=True, min_height=48, lines=lines) for name in "ab"}
    endpoint, path = f"tcp://127.0.0.1:{free_port()}", tmp_path / "events.db"
    sections = {"publish": {"bind": endpoint, "wait_for_subscribers": 1}, "store": {"path": path}}
    chance, published = random.Random(11), []
    with plain_socket(endpoint, "events/", reconnect_ivl=10) as plain:
        for kill in range(KILLS):
            with Daemon(tmp_path, streams, **sections) as daemon:
                daemon.wait_until(lambda: plain.poll(20), "an event", timeout=60)
                published += [receive(plain)[1] for _ in range(chance.randint(1, 30))]
                time.sleep(chance.uniform(0, 0.2) * (kill % 2))  # Or right after an event went out.
                daemon.process.kill()
            assert "event store" not in daemon.output
            while plain.poll(100):
                published.append(receive(plain)[1])
    stored = stored_events(path)
    by_position = {(event["stream"], event["run"], event["seq"]): event for event in stored}
    assert len({event["run"] for event in published}) == KILLS
    assert [e for e in published if by_position.get((e["stream"], e["run"], e["seq"])) != e] == []
    assert len(by_position) == len(stored) == stored_total(path)
