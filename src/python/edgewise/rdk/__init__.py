"""D-Robotics' transformers and `HB_ONNXRuntime`, for scripts that were written against them."""

from . import transformers
from .runtime import HB_ONNXRuntime, HBRuntime, NodeArg
from .transformers import *  # noqa: F403

__all__ = ["HBRuntime", "HB_ONNXRuntime", "NodeArg"]
__all__ += transformers.__all__
