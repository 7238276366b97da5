"""The control API under /api/v1/: the one way to change the daemon over HTTP."""
