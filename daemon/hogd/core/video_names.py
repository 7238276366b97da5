"""Tells which files in a folder are videos, without opening them."""

from pathlib import Path

_VIDEO_SUFFIXES = {
    ".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg",
    ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m",
    ".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg",
}  # fmt: skip


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES and not path.name.startswith(".")
