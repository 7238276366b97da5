import contextlib
import secrets
import socket

import pytest

from tests.support.cameras import HttpCameras, write_clip
from tests.support.daemon import Daemon, Listener
from tests.support.systemd import Manager


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Three seconds of the plaza, in which people are 32 to 64 pixels tall."""
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", (384, 288), 10, frames=30)


@pytest.fixture(scope="session")
def cameras(clip):
    with HttpCameras(clip) as cameras:
        yield cameras


@pytest.fixture
def start(tmp_path):
    """Starts a daemon and a listener."""
    with contextlib.ExitStack() as stack:

        def start(streams, **options):
            daemon = stack.enter_context(Daemon(tmp_path, streams, **options))
            return daemon, stack.enter_context(Listener(daemon))

        yield start


@pytest.fixture
def manager():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        name = f"hogd-test-{secrets.token_hex(8)}"
        channel.bind(f"\0{name}")
        yield Manager(channel, f"@{name}")


@pytest.fixture
def listening_port():
    """Connections to it are accepted, and then nothing is ever sent."""
    with socket.create_server(("127.0.0.1", 0), backlog=128) as server:
        yield server.getsockname()[1]
