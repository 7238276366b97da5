"""Machines of a Ray cluster, each in namespaces of its own, on a bridge that has no route out.

It must itself run in a network namespace of its own. Run as a module, this is Ray's command.
"""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from hogd.offline.batch.cluster import without_api_server
from tests.support.daemon import wait_until

HEAD = "10.77.0.1"
ADDRESS = f"{HEAD}:6379"
_ROOT = Path(__file__).parents[2]
_SMALL = ["--block", "--object-store-memory", str(80 * 2**20), "--disable-usage-stats"]
_BOOT = """
read cable_is_in
ip link set lo up && ip address add "$1/24" dev eth0 && ip link set eth0 up
mount -t tmpfs none "$2"
mount -t tmpfs none "$3"
shift 3; exec "$@"
"""


def _ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class RayNetwork(contextlib.AbstractContextManager):
    """The head runs here and takes no cameras. The other machines cannot see the folder `private`."""

    def __init__(self, private):
        assert list(psutil.net_if_addrs()) == ["lo"], "start this under `unshare -rn`"
        _ip("link add switch type bridge", f"address add {HEAD}/24 dev switch", "link set switch up")
        self.folder = Path(tempfile.mkdtemp())  # Short, for Ray's sockets.
        self._private, self._machines = private, {}
        self.environment = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
        options = ["--head", "--num-cpus", "0", "--include-dashboard", "false", "--temp-dir", self.folder]
        self._boot("head", [], [*options, "--node-ip-address", HEAD])
        self._wait_until_started("head")

    def add(self, *names, share=None):
        for name in names:
            address = f"10.77.0.{len(self._machines) + 1}"
            own = ["unshare", "-n", "-m", "-p", "-f", "--mount-proc", "--kill-child"]
            options = ["--address", ADDRESS, "--node-ip-address", address, "--node-name", name]
            options += ["--num-cpus", "1", *(["--resources", f'{{"hogd": {share}}}'] if share else [])]
            # Nodes that start together would race for the same names of sockets.
            unshared = self._private, self.folder / "session_latest" / "sockets"
            machine = self._boot(name, [*own, "sh", "-c", _BOOT, "-", address, *unshared], options)
            wait_until(machine.children, "its namespaces")
            _ip(f"link add name {name} type veth peer name eth0 netns {machine.pid}")
            _ip(f"link set dev {name} master switch up")
            machine.stdin.close()
        for name in names:
            self._wait_until_started(name)

    def kill(self, name):
        """As a power cut: nothing tells its peers."""
        self.cut_off(name)
        self._end(self._machines[name])

    def cut_off(self, name):
        _ip(f"link set dev {name} nomaster")

    def let_back(self, name):
        _ip(f"link set dev {name} master switch")

    def workers(self, name):
        """hogd's actors on that machine."""
        found = []
        for process in self._machines[name].children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [process] * "".join(process.cmdline()).startswith("ray::CameraWorker")
        return found

    def logs(self):
        files = (path for path in self.folder.glob("session_2*/logs/**/*") if path.is_file())
        return b"".join(path.read_bytes() for path in files)

    def __exit__(self, *_):
        for machine in self._machines.values():
            self._end(machine)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _boot(self, name, wrapper, options):
        environment = os.environ | self.environment | {"XDG_CACHE_HOME": str(self._own_cache(name))}
        environment["RAY_worker_niceness"] = "0"
        command = map(str, [*wrapper, sys.executable, "-u", "-m", __name__, "start", *_SMALL, *options])
        with (self.folder / f"{name}.out").open("wb") as out:
            self._machines[name] = psutil.Popen(
                list(command), cwd=_ROOT, env=environment, stdin=subprocess.PIPE, stdout=out, stderr=out
            )
        return self._machines[name]

    def _own_cache(self, name):
        """But for compiled kernels."""
        (own := self.folder / f"{name}.cache").mkdir()
        for part in ("pocl", "pyopencl", "pytools"):
            shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", part)
            shared.mkdir(parents=True, exist_ok=True)
            (own / part).symlink_to(shared)
        return own

    def _wait_until_started(self, name):
        output, machine = self.folder / f"{name}.out", self._machines[name]
        wait_until(lambda: "runtime started" in output.read_text() or machine.poll() is not None, name)
        assert machine.poll() is None, output.read_text()

    @staticmethod
    def _end(machine):
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in [machine, *machine.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        machine.wait()


if __name__ == "__main__":
    from ray.scripts.scripts import main

    with without_api_server():
        main()
