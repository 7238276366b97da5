import os
import signal
import time

from tests.support.daemon import stream


def test_signals_to_the_whole_group_harm_neither_the_start_nor_the_compiler(start, clip, tmp_path):
    cold_cache = {"XDG_CACHE_HOME": str(tmp_path), "POCL_CACHE_DIR": None}
    streams = {"yard": stream(clip, loop=True)}
    daemon, listener = start(streams, env=cold_cache | {"PYTHONPROFILEIMPORTTIME": "1"}, wrapper=["setsid"])

    def hang_up_until(condition):
        sent = 0
        while not condition():
            assert daemon.process.poll() is None and " failed" not in daemon.output, daemon.output[-999:]
            os.killpg(daemon.process.pid, signal.SIGHUP)
            sent += 1
            time.sleep(0.01)  # Less than the linker takes.
        return sent

    daemon.wait_until(lambda: " click" in daemon.output, "the first imports")
    while_starting = hang_up_until(lambda: "analysing on" in daemon.output)
    later = hang_up_until(lambda: listener.frames["yard"])
    assert while_starting > 10
    assert 0 < daemon.output.count("reloaded: no stream changed") <= later + 2  # The queued ones are one.

    daemon.configure(streams | {"door": stream(clip, model="people")})
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_until(lambda: daemon.pids[1:] or listener.frames["door"], "the linker, if there is one")
    os.killpg(daemon.process.pid, signal.SIGTERM)
    assert daemon.wait() == 0
    assert " failed" not in daemon.output
