"""Gaussian pyramids: Half, with an octave between levels, and Orb, with a quarter of one."""

from __future__ import annotations

from itertools import accumulate, pairwise

import numpy as np
import pyopencl as cl

from hogd.ops.byte_rows import MAX_IMAGE_SIDE, REPLICATE, border_fill, check_image_size, image_arguments
from hogd.ops.checks import check_choice, whole_number
from hogd.ops.device import Device
from hogd.ops.images import SLACK, Images
from hogd.ops.launch import Launch, Operator, round_up
from hogd.values import Size

KINDS = ("half", "orb")
MAX_LEVELS = 64

_ORB_STEP = np.float32(2**-0.25)
_ORB_FACTORS = (_ORB_STEP, _ORB_STEP * _ORB_STEP, _ORB_STEP * _ORB_STEP * _ORB_STEP, np.float32(0.5))
_ALIGNMENT = 64
_STRIP = 32
_TILE = Size(16, 8)
_LEVELS_PER_TILE = 3


def level_sizes(size: Size, levels: int, kind: str) -> list[Size]:
    """The sizes of `levels` levels, the first of which is `size`."""
    check_choice("kind", kind, KINDS)
    factors = _ORB_FACTORS if kind == "orb" else _ORB_FACTORS[-1:]
    sizes = [Size(*size)]
    for made in range(whole_number("levels", levels, 1, MAX_LEVELS) - 1):
        step = made % len(factors)
        octave_base = np.array(sizes[made - step], np.float32)
        sizes.append(Size(*np.ceil(octave_base * factors[step]).astype(int).tolist()))
    return sizes


class GaussianPyramid(Operator):
    """`levels[0]` is the source itself, whose buffer must end in SLACK. The others share one buffer."""

    def __init__(
        self,
        device: Device,
        source: Images,
        levels: int,
        kind: str = "half",
        border: str = "replicate",
        constant: int = 0,
        batch: int = 1,
    ) -> None:
        check_image_size(source.size)
        sizes = level_sizes(source.size, levels, kind)[1:]
        self._fill = border_fill(border, constant)
        self._device = device
        *offsets, stride = accumulate((round_up(w * h, _ALIGNMENT) for w, h in sizes), initial=0)
        buffer = device.allocate(batch * stride + SLACK)
        self.levels = [source, *(Images(buffer, s, stride, at) for s, at in zip(sizes, offsets, strict=True))]

        if kind == "half" and device.lanes == 1:
            starts = range(0, len(sizes), _LEVELS_PER_TILE)
            self.launches = [self._halve_tiles(*self.levels[i : i + _LEVELS_PER_TILE + 1]) for i in starts]
        else:
            make = self._halve_rows if kind == "half" else self._shrink
            self.launches = [make(larger, smaller) for larger, smaller in pairwise(self.levels)]

    def _program(self) -> cl.Program:
        return self._device.program(
            "pyramid",
            FILLED=self._fill != REPLICATE,
            MAX_SIDE=MAX_IMAGE_SIDE,
            STRIP=_STRIP,
            TILE_WIDTH=_TILE.width,
            TILE_HEIGHT=_TILE.height,
        )

    def _halve_tiles(self, source: Images, *made: Images) -> Launch:
        offsets = np.resize(np.array([level.offset for level in made], np.int32), 4)
        across, down = (
            -(-side // (tile << _LEVELS_PER_TILE)) for side, tile in zip(source.size, _TILE, strict=True)
        )
        arguments = (*image_arguments(source), made[0].buffer, offsets, made[0].frame_stride, len(made))
        group = self._device.group
        return Launch(
            self._program(),
            "halve_tiles",
            *arguments,
            self._fill,
            items=(across * group, down),
            group=(group, 1),
        )

    def _halve_rows(self, source: Images, level: Images) -> Launch:
        return self._by_strips(
            "halve_rows", level, *image_arguments(source), *image_arguments(level), self._fill
        )

    def _shrink(self, source: Images, level: Images) -> Launch:
        ratio = np.array(source.size, np.float32) / np.array(level.size, np.float32)
        arguments = (*image_arguments(source), *image_arguments(level), self._fill, ratio)
        if self._device.lanes > 1:
            return self._by_strips("shrink_rows", level, *arguments)
        across = min(64, self._device.group)
        group = (across, self._device.group // across)
        return Launch(self._program(), "shrink_pixels", *arguments, items=level.size, group=group)

    def _by_strips(self, name: str, level: Images, *arguments: object) -> Launch:
        return Launch(self._program(), name, *arguments, items=(-(-level.size.height // _STRIP),), group=(1,))
