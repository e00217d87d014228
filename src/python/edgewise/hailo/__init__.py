"""`ClientRunner` and `InferenceContext`, for scripts written against `hailo_sdk_client`."""

from .emulator import InferenceContext
from .layers import Dims
from .runner import BundleWritten, ClientRunner, States

__all__ = ["BundleWritten", "ClientRunner", "Dims", "InferenceContext", "States"]
