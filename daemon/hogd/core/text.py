"""Text from outside: which characters are safe to show, and when two names look the same."""

from __future__ import annotations

import re
import unicodedata

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""What steers a terminal, breaks a line or reorders the text after it, and bytes that were not text."""


def escaped(text: str) -> str:
    """As one harmless line. The escapes are JSON's, so escaped JSON still means the same."""
    return CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def escaped_lines(text: str) -> str:
    """Keeps line breaks and tabs."""
    return re.sub(r"[^\n\t]+", lambda part: escaped(part[0]), text)


def appearance(name: str) -> str:
    """Equal for names that differ only in how accents are encoded, in spaces or in invisible marks."""
    visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def columns_taken(text: str) -> int:
    """In a terminal: two for a CJK character, and none for an accent or an invisible mark."""
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)
