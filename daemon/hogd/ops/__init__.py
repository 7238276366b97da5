"""Vision operators on an OpenCL device.

The functions in `__all__` take and return NumPy arrays, and are the public interface. The modules beside
them hold the operators on device buffers that the engine composes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hogd.models.descriptors import CellHog
    from hogd.ops.arrays.box_functions import transform_boxes
    from hogd.ops.arrays.hog_functions import (
        hog_descriptor,
        hog_detect,
        hog_gradient,
        hog_histograms,
        hog_multi_detect,
    )
    from hogd.ops.arrays.image_functions import canny, gaussian_pyramid
    from hogd.ops.cell_detection import HogWindows

__all__ = [
    "CellHog",
    "HogWindows",
    "canny",
    "gaussian_pyramid",
    "hog_descriptor",
    "hog_detect",
    "hog_gradient",
    "hog_histograms",
    "hog_multi_detect",
    "transform_boxes",
]

# Imported on first use. No function may share its name with a module here: importing that would replace it.
_HOMES = {
    "CellHog": "arrays.hog_functions",
    "HogWindows": "cell_detection",
    "canny": "arrays.image_functions",
    "gaussian_pyramid": "arrays.image_functions",
    "hog_descriptor": "arrays.hog_functions",
    "hog_detect": "arrays.hog_functions",
    "hog_gradient": "arrays.hog_functions",
    "hog_histograms": "arrays.hog_functions",
    "hog_multi_detect": "arrays.hog_functions",
    "transform_boxes": "arrays.box_functions",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"hogd.ops.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'hogd.ops' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
