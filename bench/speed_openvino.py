"""OpenVINO's forms of a model, quantized by NNCF."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from speed_form import Form
from speed_workload import Workload


def tail_of(model: Any, cut: set[str]) -> list[str]:
    """OpenVINO keeps the names of tensors, but not those of all nodes."""
    names: set[str] = set()
    for node in model.get_ordered_ops():
        for source in node.input_values():
            if source.get_names() & cut or source.get_node().get_friendly_name() in names:
                names.add(node.get_friendly_name())
    return sorted(names)


def write(work: Workload, seven_bits: bool, path: Path) -> None:
    import nncf
    import openvino

    nncf.set_log_level(logging.ERROR)
    model = openvino.Core().read_model(work.float_onnx)
    convolutional = work.model.convolutional
    overflow_fix = nncf.OverflowFix.ENABLE if seven_bits else None
    quantized = nncf.quantize(
        model,
        nncf.Dataset([sample[None] for sample in work.peer_samples]),
        subset_size=len(work.peer_samples),
        model_type=None if convolutional else nncf.ModelType.TRANSFORMER,
        ignored_scope=nncf.IgnoredScope(names=tail_of(model, work.cut), validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=overflow_fix),
    )
    openvino.save_model(quantized, path, compress_to_fp16=False)


def forms(work: Workload) -> list[Form]:
    def file(name: str, seven_bits: bool) -> Path:
        writer = partial(write, work, seven_bits)
        return work.made_by_peer(name, writer, [__name__], "openvino", "nncf")

    usual = partial(file, "openvino.xml", False)
    narrow = partial(file, "openvino_7bit.xml", True)
    return [
        Form("f32 hint", usual, "f32"),
        Form("default precision", usual),
        Form("f32 hint, 7-bit weights", narrow, "f32", last_resort=True),
        Form("unquantized, default precision", lambda: work.float_onnx),
    ]


def float_forms(work: Workload) -> list[Form]:
    return [Form("float32", lambda: work.float_onnx, "f32")]
