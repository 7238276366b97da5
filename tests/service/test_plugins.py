"""Outputs and rules from outside the package, in the real daemon."""

import json

from tests.support.commands import run_hogd
from tests.support.daemon import stream
from tests.support.outputs import stored_events
from tests.support.plugins import install_package

PACKAGE = """
import json, threading
import hogd

class EventLog(hogd.QueuedOutput):
    def write(self, envelope):
        if envelope.kind == "events":
            with open(self.config.plugins[self.name]["path"], "a") as file:
                print(json.dumps(envelope.message), file=file)

class Hanging(hogd.QueuedOutput):
    frames = True
    def write(self, envelope):
        threading.Event().wait()

class FifthFrame(hogd.Rule):
    def observe(self, envelope):
        message = envelope.message
        if envelope.kind == "frames" and message["frame"] == 5:
            shape = envelope.analysed.frame.colour().shape
            yield hogd.Envelope.event(message["stream"], "fifth_frame", message["time"], shape=shape)

class Clock(hogd.Rule):
    def tick(self, now):
        yield hogd.Envelope.event("dead", "tick", now)

class Broken(hogd.Rule):
    def tick(self, now):
        raise RuntimeError("a planted fault")
"""


def test_outputs_and_rules_of_another_package_run_in_the_daemon(start, clip, tmp_path):
    outputs = {"log": "EventLog", "hanging": "Hanging"}
    rules = {"broken": "Broken", "fifth": "FifthFrame", "clock": "Clock"}
    env = install_package(tmp_path, PACKAGE, outputs=outputs, rules=rules)
    first, second, store = tmp_path / "first.jsonl", tmp_path / "second.jsonl", tmp_path / "events.db"
    plugins = dict.fromkeys(outputs | rules) | {"log": {"path": first}}
    streams = {"door": stream(clip, loop=True), "dead": stream("rtsp://127.0.0.1:1/nothing")}
    daemon, listener = start(streams, env=env, plugins=plugins, store={"path": store})

    daemon.wait_until(lambda: listener.events["door"] and listener.events["dead"], "both rules")
    fifth, frame = listener.events["door"][0], listener.frames["door"][-1]
    assert (fifth["type"], fifth["shape"]) == ("fifth_frame", [frame["height"], frame["width"], 3])
    assert fifth in stored_events(store)
    assert "the rule broken failed" in daemon.output
    daemon.wait_until(lambda: listener.statuses[-1]["outputs"]["hanging"]["queued"] > 5, "a queue")
    daemon.wait_until(lambda: first.exists() and "fifth_frame" in first.read_text(), "the log")

    daemon.configure(streams, plugins={"log": {"path": tmp_path / "missing" / "log"}, "clock": None})
    daemon.reload()
    daemon.wait_until(lambda: listener.statuses[-1]["outputs"]["log"]["state"] == "failing", "its health")
    daemon.configure(streams, plugins={"log": {"path": second}, "clock": None})
    daemon.reload()
    daemon.wait_until(lambda: second.exists() and second.read_text(), "the new setting")
    assert daemon.terminate() == 0
    assert fifth in [json.loads(line) for line in first.read_text().splitlines()]
    assert json.loads(second.read_text().splitlines()[-1]) == stored_events(store)[-1]


def test_a_plug_in_that_is_not_installed_is_refused_with_its_line(tmp_path):
    (tmp_path / "hogd.yaml").write_text("streams: {a: {source: 'rtsp://127.0.0.1:1/'}}\nplugins:\n  siren:\n")
    outcome = run_hogd("check", tmp_path / "hogd.yaml")
    assert outcome.status == 2
    assert "hogd.yaml:2: plugins: no plug-in named siren is installed" in outcome.errors
