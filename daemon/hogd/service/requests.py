"""What signals and threads ask of the daemon."""

import enum


class Request(enum.Enum):
    STOP = enum.auto()
    RELOAD = enum.auto()
    REVIEW = enum.auto()
    """A stream has ended, and may have been the last."""
