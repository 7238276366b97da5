"""MOTChallenge labels: gt.txt beside a video, or gt/gt.txt beside img1/ and seqinfo.ini."""

from __future__ import annotations

import configparser
from collections import defaultdict
from pathlib import Path

from hogd.capture.video_names import is_video
from hogd.errors import InputError
from hogd.labels.labelled_set import NOBODY, Annotation, FrameLabels, LabelledSet
from hogd.labels.mot_rows import MotRow, read_mot_rows
from hogd.labels.text_table import read_text

_PEDESTRIAN = 1
# MOTChallenge's vehicles and occluders: a box on one of them is a false alarm.
_NOT_PEOPLE = {3, 4, 5, 9, 10, 11}


def read_mot(path: Path, footage: Path | None = None) -> LabelledSet:
    folder = path.absolute().parent.parent if path.absolute().parent.name == "gt" else path.parent
    names = _class_names(path.with_name("labels.txt")) if path.name != "labels.txt" else []
    by_frame: dict[int, list[Annotation]] = defaultdict(list)
    seen: dict[tuple[int, int], int] = {}
    for row in read_mot_rows(path):
        earlier = seen.setdefault((row.frame, row.id), row.source.line)
        if row.id >= 0 and earlier != row.source.line:
            raise row.source.error(f"id {row.id} is in frame {row.frame + 1} already, on line {earlier}")
        if annotation := _annotation(row, names):
            by_frame[row.frame].append(annotation)
    frames = tuple(
        FrameLabels(tuple(by_frame[index])) if index in by_frame else NOBODY
        for index in range(max(by_frame, default=-1) + 1)
    )
    rate = _frame_rate(folder / "seqinfo.ini")
    return LabelledSet(path, frames, footage=footage or _find_footage(folder), sequence=True, rate=rate)


def _annotation(row: MotRow, names: list[str]) -> Annotation | None:
    number = row.class_number or _PEDESTRIAN
    counts = row.conf != 0 and row.box[2] > 0 and row.box[3] > 0
    if 1 <= number <= len(names):
        label = names[number - 1]
    elif counts and number > _PEDESTRIAN:
        label = str(number)
    elif number in _NOT_PEOPLE:
        return None
    else:
        label = "person"
    return Annotation(row.box, label, "object" if counts else "ignored", row.id)


def _class_names(path: Path) -> list[str]:
    """CVAT lists its classes beside gt.txt."""
    lines = read_text(path).splitlines() if path.is_file() else []
    return [line.strip() for line in lines if line.strip()]


def _find_footage(folder: Path) -> Path | None:
    if (folder / "img1").is_dir():
        return folder / "img1"
    videos = list(filter(is_video, folder.iterdir()))
    if len(videos) > 1:
        videos = [path for path in videos if path.stem in ("video", folder.absolute().name)]
    return videos[0] if len(videos) == 1 else None


def _frame_rate(path: Path) -> float | None:
    if not path.is_file():
        return None
    info = configparser.ConfigParser(interpolation=None)
    try:
        info.read_string(read_text(path), source=path.name)
        rate = info.getfloat("Sequence", "frameRate", fallback=None)
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    if rate is not None and not 0 < rate < 1e6:
        raise InputError(f"{path}: frameRate is {rate:g}; it must be a positive number")
    return rate
