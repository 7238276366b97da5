"""COCO labels: one JSON file of images, categories and annotations."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from hogd.errors import InputError
from hogd.labels.json_files import Box, checked, parse_json
from hogd.labels.labelled_set import Annotation, FrameLabels, LabelledSet, Role
from hogd.labels.text_table import read_text

Key = Annotated[int | str, Field(union_mode="left_to_right")]
"""An id, the same whether it is written 7 or "7"."""


class _Image(BaseModel):
    id: Key
    file_name: str = ""


class _Category(BaseModel):
    id: Key
    name: str


class _Annotation(BaseModel):
    image_id: Key
    category_id: Key
    bbox: Box
    iscrowd: bool | None = False
    ignore: bool | None = False

    @property
    def role(self) -> Role:
        if self.iscrowd:
            return "crowd"
        return "ignored" if self.ignore or 0 in self.bbox[2:] else "object"


class _Labels(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(path: Path, folder: Path | None = None) -> LabelledSet:
    coco = checked(parse_json(read_text(path), path), TypeAdapter(_Labels), str(path))
    names = {category.id: category.name.strip() for category in coco.categories}
    by_image: dict[int | str, list[Annotation]] = {}
    for place, image in enumerate(coco.images):
        if image.id in by_image:
            raise InputError(f"{path}, images[{place}]: an earlier image has id {image.id} too")
        by_image[image.id] = []
    for place, each in enumerate(coco.annotations):
        if each.image_id not in by_image:
            raise InputError(f"{path}, annotations[{place}]: no image has id {each.image_id}")
        if each.category_id not in names:
            raise InputError(f"{path}, annotations[{place}]: no category has id {each.category_id}")
        by_image[each.image_id].append(Annotation(each.bbox, names[each.category_id], each.role))
    files = [image.file_name.replace("\\", "/") for image in coco.images]
    folder = folder or _find_images(path, files)
    return LabelledSet(
        path,
        tuple(FrameLabels(tuple(annotations)) for annotations in by_image.values()),
        images=tuple(folder / name for name in files),
        image_ids=tuple(by_image),
        categories=tuple(names.items()),
    )


def _find_images(path: Path, files: list[str]) -> Path:
    """Tries the layouts of COCO itself and of the common labelling tools."""
    here, above = path.parent, path.absolute().parent.parent
    split = path.stem.rpartition("_")[2]  # instances_val2017 -> val2017
    places = (here, here / "images", here / "data", above / split, above / "images" / split, above / "images")
    return next((place for place in places if any((place / name).is_file() for name in files[:20])), here)
