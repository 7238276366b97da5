"""Vision operators on an OpenCL device.

The functions in `__all__` take and return NumPy arrays, and are the public interface. The modules beside
them hold the operators on device buffers that the engine composes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hogd.models.descriptors import CellHog
    from hogd.ops.box_functions import transform_boxes
    from hogd.ops.cell_detection import HogWindows
    from hogd.ops.hog_functions import (
        hog_descriptor,
        hog_detect,
        hog_gradient,
        hog_histograms,
        hog_multi_detect,
    )
    from hogd.ops.image_functions import canny, gaussian_pyramid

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
    "CellHog": "hog_functions",
    "HogWindows": "cell_detection",
    "canny": "image_functions",
    "gaussian_pyramid": "image_functions",
    "hog_descriptor": "hog_functions",
    "hog_detect": "hog_functions",
    "hog_gradient": "hog_functions",
    "hog_histograms": "hog_functions",
    "hog_multi_detect": "hog_functions",
    "transform_boxes": "box_functions",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"hogd.ops.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'hogd.ops' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
