"""Vision operators on an OpenCL device.

The functions in `__all__` take and return NumPy arrays, and are the public interface. The modules beside
them hold the operators on device buffers that the engine composes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hogd.ops.box_functions import transform_boxes
    from hogd.ops.image_functions import canny, gaussian_pyramid

__all__ = [
    "canny",
    "gaussian_pyramid",
    "transform_boxes",
]

# Imported on first use. No function may share its name with a module here: importing that would replace it.
_HOMES = {
    "canny": "image_functions",
    "gaussian_pyramid": "image_functions",
    "transform_boxes": "box_functions",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"hogd.ops.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'hogd.ops' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
