import threading

from hogd.core.messages import Envelope
from hogd.outputs import output
from tests.support.outputs import analysed, eventually


class Held(output.QueuedOutput):
    def __init__(self):
        self.released, self.written = threading.Event(), []
        super().__init__("held", None)

    def write(self, envelope):
        self.released.wait()
        self.written.append(envelope)


def test_a_full_queue_sheds_pictures_then_frames_then_the_oldest(monkeypatch):
    monkeypatch.setattr(output, "_QUEUE_LIMIT", 8)
    monkeypatch.setattr(output, "_PICTURES_QUEUED", 2)
    held = Held()
    held.put(Envelope("events/door/", {"seq": "in hand"}))
    eventually(lambda: not held.health()["queued"])
    for seq in range(6):
        held.put(Envelope("frames/door/", {"seq": f"frame {seq}"}, analysed(seq)))
    for seq in range(5):
        held.put(Envelope("events/door/", {"seq": seq}))
    held.close()
    assert not held.wait_closed(0)
    held.released.set()
    assert held.wait_closed(30)
    written = [envelope.message["seq"] for envelope in held.written]
    assert written == ["in hand", "frame 1", "frame 2", "frame 3", 0, 1, 2, 3, 4]
    assert [envelope.analysed is not None for envelope in held.written[1:4]] == [True, False, False]
    assert held.health() == {"state": "ok", "cause": None, "queued": 0, "dropped": 3}
