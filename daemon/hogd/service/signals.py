"""The signals that the daemon obeys. This imports nothing else, so that it can come first."""

import signal

SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}


def block_signals() -> None:
    """From now on they wait for `signal.sigwait`. Call it before there is a second thread.

    A handler would not do. LLVM, in the CPU device, installs its own, which delete what it is compiling; and
    a signal to the whole group would end its linker. Threads and child processes all inherit the block.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
