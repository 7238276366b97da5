"""MOTChallenge labels: gt.txt beside a video, or gt/gt.txt beside img1/ and seqinfo.ini."""

from __future__ import annotations

import configparser
import logging
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from hogd.core.errors import InputError
from hogd.core.video_names import is_video
from hogd.offline.labels.labelled_set import NOBODY, Annotation, FrameLabels, LabelledSet
from hogd.offline.labels.mot_rows import MotRow, parse_mot_rows
from hogd.offline.labels.text_table import read_names, read_text

log = logging.getLogger(__name__)

_PEDESTRIAN = 1
# MOTChallenge's vehicles and occluders: a box on one of them is a false alarm.
_NOT_PEOPLE = {3, 4, 5, 9, 10, 11}


def read_mot(path: Path, footage: Path | None = None) -> LabelledSet:
    folder = path.absolute().parent.parent if path.absolute().parent.name == "gt" else path.parent
    name_list = path.with_name("labels.txt")  # CVAT's
    names = read_names(name_list) if name_list != path and name_list.is_file() else []
    by_frame: dict[int, list[Annotation]] = defaultdict(list)
    seen: dict[tuple[int, int], int] = {}
    for row in parse_mot_rows(read_text(path), path):
        earlier = seen.setdefault((row.frame, row.id), row.source.line)
        if row.id >= 0 and earlier != row.source.line:
            raise row.source.error(f"id {row.id} is in frame {row.frame + 1} already, on line {earlier}")
        if annotation := _annotation(row, names):
            by_frame[row.frame].append(annotation)
    frames = tuple(
        FrameLabels(tuple(by_frame[index])) if index in by_frame else NOBODY
        for index in range(max(by_frame, default=-1) + 1)
    )
    _warn_if_sampled(path, sorted(by_frame))
    footage = footage or _find_footage(folder, path.stem)
    return LabelledSet(path, frames, footage=footage, sequence=True, rate=_frame_rate(folder / "seqinfo.ini"))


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


def _warn_if_sampled(path: Path, labelled: list[int]) -> None:
    gaps = [later - earlier for earlier, later in pairwise(labelled)]
    if len(gaps) > 1 and min(gaps) > 1:
        log.warning(
            "%s labels at most one frame in %d; the frames between count as showing nobody", path, min(gaps)
        )


def _find_footage(folder: Path, stem: str) -> Path | None:
    if (folder / "img1").is_dir():
        return folder / "img1"
    videos = list(filter(is_video, folder.iterdir()))
    for wanted in (stem, "video", folder.absolute().name):
        videos = [path for path in videos if path.stem == wanted] or videos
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
