"""A network's inputs and outputs, with Hailo's names and order of axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..diagnostics import error


class Dims(str, Enum):
    BATCH = "batch"
    STACK = "stack"
    CHANNELS = "channels"
    HEIGHT = "height"
    WIDTH = "width"
    GROUPS = "groups"
    HEADS = "heads"
    DISPARITY = "disparity"


@dataclass
class Layer:
    name: str
    op: str
    original_names: list[str]
    source_shape: list[int]
    is_planar: bool
    """Whether the source model has its channels first."""
    inputs: list[str] = field(default_factory=list)

    @property
    def output_shape(self) -> list[int]:
        sizes = self.source_shape[1:]
        sizes = [*sizes[1:], sizes[0]] if self.is_planar else sizes
        return [-1, *([1, *sizes] if len(sizes) == 2 else sizes)]

    @property
    def output_shapes(self) -> list[list[int]]:
        return [self.output_shape]

    input_shape = output_shape
    input_shapes = output_shapes

    def from_source(self, values: NDArray[Any]) -> NDArray[Any]:
        turned = np.moveaxis(values, 1, -1) if self.is_planar else values
        return turned.reshape(len(values), *self.output_shape[1:])

    def checked(self, sample: Any) -> NDArray[Any]:
        """One sample, with a batch axis."""
        values, wanted = np.asarray(sample), self.output_shape[1:]
        if [size for size in values.shape if size != 1] != [size for size in wanted if size != 1]:
            raise error(
                "input-mismatch",
                f"`{self.name}` takes samples of {wanted}, not {list(values.shape)}",
                "Hailo's data is channels-last, whatever the model's layout",
            )
        return values.reshape(1, *wanted)

    def to_source(self, values: NDArray[Any]) -> NDArray[Any]:
        turned = np.moveaxis(values, -1, 1) if self.is_planar else values
        return turned.reshape(len(values), *self.source_shape[1:])


@dataclass
class Network:
    """What `get_hn_model` gives. Only Hailo's parser knows the layers in between."""

    name: str
    inputs: list[Layer]
    outputs: list[Layer]

    @classmethod
    def of(
        cls,
        name: str,
        inputs: Sequence[Mapping[str, Any]],
        outputs: Sequence[Mapping[str, Any]],
        channels_last: bool,
    ) -> "Network":
        def layer(kind: str, index: int, port: Mapping[str, Any]) -> Layer:
            layout = port.get("layout") or ("nhwc" if channels_last else "nchw")
            is_planar = len(port["shape"]) == 4 and layout == "nchw"
            own = f"{name}/{kind}_layer{index + 1}"
            # A bundle's scripts call the layer before an output by that output's name.
            number = port.get("number") or index + 1
            before = [f"{name}/output_layer{number}"] if kind == "output" else []
            source = port.get("node", port.get("name"))
            return Layer(own, f"{kind}_layer", [source], port["shape"] or [1], is_planar, before)

        return cls(
            name,
            [layer("input", index, port) for index, port in enumerate(inputs)],
            [layer("output", index, port) for index, port in enumerate(outputs)],
        )

    def get_input_layers(self) -> list[Layer]:
        return self.inputs

    def get_output_layers(self) -> list[Layer]:
        return self.outputs

    def get_input_shapes(self) -> list[list[int]]:
        return [layer.output_shape for layer in self.inputs]

    def get_output_shapes(self) -> list[list[int]]:
        return [layer.output_shape for layer in self.outputs]

    def as_dict(self) -> dict[str, Any]:
        layers = {
            layer.name: {
                "type": layer.op,
                "input": layer.inputs,
                "input_shapes": layer.input_shapes,
                "output_shapes": layer.output_shapes,
                "original_names": layer.original_names,
            }
            for layer in self.inputs + self.outputs
        }
        order = [layer.name for layer in self.outputs]
        return {"name": self.name, "net_params": {"output_layers_order": order}, "layers": layers}
