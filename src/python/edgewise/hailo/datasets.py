"""Reads the forms in which Hailo's runner takes data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..diagnostics import error
from .layers import Layer


def _by_layer(data: Any, layers: Sequence[Layer]) -> list[Any]:
    if not isinstance(data, Mapping) and len(layers) == 1:
        return [data]
    given = (
        {name.split("/")[-1]: own for name, own in data.items()} if hasattr(data, "items") else {}
    )
    keys = [layer.name.split("/")[-1] for layer in layers]
    if set(given) != set(keys):
        names = [layer.name for layer in layers]
        raise error("input-mismatch", f"the inputs are {names}", "give a dict with these keys")
    return [given[key] for key in keys]


def samples_in(data: Any, layers: Sequence[Layer]) -> Iterator[list[NDArray[Any]]]:
    """Of an array, a dict of arrays, a dataset of samples or batches, or a function that gives one.

    Each has an array for each input, channels-last and with a batch axis.
    """
    data = data() if callable(data) else data
    is_whole = isinstance(data, Mapping) or hasattr(data, "__array__")
    for part in [data] if is_whole else data:
        # A dataset's items are pairs of an image and what is known of it.
        arrays = [
            np.asarray(own) for own in _by_layer(part[0] if type(part) is tuple else part, layers)
        ]
        if arrays[0].size == np.prod(layers[0].output_shape[1:]):
            arrays = [own[np.newaxis] for own in arrays]
        if len({len(own) for own in arrays}) != 1:
            raise error("input-mismatch", "the inputs' counts differ", "give each as many samples")
        for sample in zip(*arrays):
            yield [layer.checked(own) for layer, own in zip(layers, sample)]
