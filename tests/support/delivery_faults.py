"""A daemon that raises alerts without pause, while its broker, its receiver and itself are killed."""

import contextlib
import random
import threading
import time
from dataclasses import dataclass, field

import orjson

from hogd.core.messages import message_id
from tests.support.broker import Broker, Watcher, saving_every_change
from tests.support.daemon import Daemon, wait_until
from tests.support.outputs import plain_socket, stored_events, tcp_endpoint
from tests.support.receivers import ExampleReceiver
from tests.support.stage import crossing_at, write_stage

RULES = {"passing": {"when": {"stream": "door", "event": "line_crossed"}}}


@dataclass
class Outcome:
    alerts: list = field(default_factory=list)
    """The ids of all that the store has, in order."""
    arrived: dict = field(default_factory=dict)
    """By output, the ids as they came, repeats included."""
    frames: list = field(default_factory=list)
    """Each frame's message, when it came, and whether a server was down then."""
    log: str = ""


class _Site(contextlib.ExitStack):
    def __init__(self, mosquitto, folder, prelude):
        super().__init__()
        self.outcome, self.outage = Outcome(), False
        self._folder, self._prelude, self._endpoint = folder, prelude, tcp_endpoint()
        self.broker = self.enter_context(Broker(mosquitto, folder, *saving_every_change(folder)))
        self.watcher = self.enter_context(Watcher(self.broker, ["hogd/alerts/#"]))
        self.receiver = self.enter_context(ExampleReceiver(folder))
        people = [crossing_at(1, "right", 1.6), crossing_at(2.9, "left", 1.6)]
        self._footage = write_stage(folder / "door.mp4", 4, people)
        self._alerts_heard, self._done = 0, threading.Event()
        listener = threading.Thread(target=self._listen)
        listener.start()
        self.callback(listener.join)
        self.callback(self._done.set)

    def start_daemon(self, pace):
        line = {"from": [0.5, 0], "to": [0.5, 1]}
        door = {"source": self._footage, "loop": True, "pace": pace, "lines": {"gate": line}, "health": False}
        self.daemon = Daemon(
            self._folder,
            {"door": door},
            prelude=self._prelude,
            publish={"bind": self._endpoint, "replay": tcp_endpoint()},
            store={"path": self._folder / "events.db"},
            rules=RULES,
            mqtt={"url": self.broker.url},
            webhooks={"a": {"url": self.receiver.url, "secret_file": self.receiver.key}},
        )
        self.enter_context(self.daemon)

    def kill_daemon(self):
        self.daemon.process.kill()
        self.daemon.wait()
        self.outcome.log += self.daemon.output

    def await_alerts(self):
        wanted = self._alerts_heard + 2
        self.daemon.wait_until(lambda: self._alerts_heard >= wanted, "alerts")

    def await_delivery(self):
        """Of all that is stored by now."""
        events = stored_events(self._folder / "events.db")
        self.outcome.alerts = [message_id(event) for event in events if "rule" in event]
        wait_until(lambda: all(self.outcome.alerts[-1] in ids for ids in self._arrived()), "the last alert")

    def _arrived(self):
        arrived = {"mqtt": self.watcher.messages("hogd/alerts"), "webhook": self.receiver.messages}
        self.outcome.arrived = {name: list(map(message_id, arrived[name])) for name in arrived}
        return self.outcome.arrived.values()

    def _listen(self):
        with plain_socket(self._endpoint, "frames/", "alerts/") as plain:
            while not self._done.is_set():
                if plain.poll(50):
                    topic, body = plain.recv_multipart()
                    if topic.startswith(b"alerts/"):
                        self._alerts_heard += 1
                    else:
                        self.outcome.frames.append((orjson.loads(body), time.time(), self.outage))


def run_faults(mosquitto, folder, rounds, crashes, *, pace="realtime", prelude=None):
    """Each round kills both servers, at a random moment, until an alert has come in their absence.

    In the rounds among `crashes`, the daemon is then killed too, with that alert undelivered.
    """
    pauses = random.Random(0)
    with _Site(mosquitto, folder, prelude) as site:
        site.start_daemon(pace)
        for number in range(rounds):
            site.await_alerts()
            site.await_delivery()
            site.await_alerts()
            time.sleep(pauses.uniform(0, 0.01))
            site.outage = True
            site.broker.kill()
            site.receiver.kill()
            site.await_alerts()
            if number in crashes:
                site.kill_daemon()
                site.start_daemon(pace)
            site.broker.start()
            site.receiver.start()
            site.outage = False
        site.await_alerts()
        site.await_delivery()
        site.kill_daemon()
    return site.outcome


def in_order_of_arrival(ids):
    """As a receiver has them that drops repeats."""
    return list(dict.fromkeys(ids))
