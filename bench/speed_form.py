"""A way in which a peer may run a model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


class PeerError(Exception):
    """A form that cannot be prepared or run. The message goes into the report."""


@dataclass(frozen=True)
class Form:
    name: str
    prepare: Callable[[], Path]
    setting: str = ""
    """For the peer's loader in `speed_worker`."""
    last_resort: bool = False
    """No faster than the forms before it, so tried only if their answers are all wrong."""
