"""What models of every kind have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod


class Model(ABC):
    """Compared by identity. Streams and threads share one, so it does not change once it is loaded."""

    min_score: float = 0.5
    """The default threshold."""

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]:
        """The classes that it finds."""
