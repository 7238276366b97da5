"""A real Mosquitto on loopback, and a client that records what it hears."""

import contextlib
import getpass
import json
import secrets
import socket
import subprocess

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.outputs import eventually
from tests.support.ports import free_port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker(contextlib.AbstractContextManager):
    def __init__(self, program, folder, *settings):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", "set_tcp_nodelay true"]
        file = folder / f"mosquitto-{self.port}.conf"
        file.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))
        self._command = [program, "-c", file]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *_):
        self.kill()


def saving_every_change(folder):
    """Settings with which a killed broker keeps its sessions and what it has acknowledged."""
    saving = ["persistence true", f"persistence_location {folder}/", "autosave_on_changes true"]
    return ["allow_anonymous true", *saving, "autosave_interval 1"]


class Watcher(contextlib.AbstractContextManager):
    """Has a lasting session, so the broker keeps messages for it while it reconnects."""

    def __init__(self, broker, topics=("#",)):
        self.heard = []
        self.latest = {}
        """By topic, without those that were cleared."""
        self.client = Client(CallbackAPIVersion.VERSION2, secrets.token_hex(8), clean_session=False)
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.on_message = self._hear
        subscribed = []
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_connect = lambda *_: self.client.subscribe([(topic, 1) for topic in topics])
        self.client.connect("127.0.0.1", broker.port)
        self.client.loop_start()
        eventually(lambda: subscribed)

    def _hear(self, _client, _data, message):
        self.heard.append((message.topic, message.payload))
        latest = {**self.latest, message.topic: message.payload}
        self.latest = {topic: payload for topic, payload in latest.items() if payload}

    def payloads(self, start):
        return [payload for topic, payload in self.heard.copy() if topic.startswith(start)]

    def messages(self, start):
        return list(map(json.loads, self.payloads(start)))

    def wait_for(self, topic, payload):
        eventually(lambda: self.latest.get(topic) == payload)

    def entities(self):
        """What is announced to Home Assistant, by the names of the device and the entity."""
        found = [json.loads(payload) for topic, payload in self.latest.items() if topic.endswith("/config")]
        return {(entity["device"]["name"], entity["name"]): entity for entity in found}

    def states(self):
        """Each entity's state, found as Home Assistant finds it."""
        return {
            names: self.latest.get(entity["state_topic"], b"").decode()
            for names, entity in self.entities().items()
            if "state_topic" in entity
        }

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()


def retained(broker):
    """A watcher that has heard all that the broker retains, and nothing else."""
    with Watcher(broker) as watcher:
        mark = f"test/{secrets.token_hex(4)}"
        watcher.client.publish(mark, b"end", qos=1)
        watcher.wait_for(mark, b"end")
    del watcher.latest[mark]
    return watcher
