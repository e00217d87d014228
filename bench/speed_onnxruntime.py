"""ONNX Runtime's forms of a model."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantType
from peer_inputs import Calibration
from speed_form import Form
from speed_workload import Workload


def write_static(work: Workload, weights: QuantType, seven_bits: bool, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # Folds constants and removes Identity nodes, which would keep QDQ groups from fusing.
        folded = Path(scratch, "folded.onnx")
        quantization.quant_pre_process(work.float_onnx, folded, skip_symbolic_shape=True)
        name = onnx.load(folded).graph.input[0].name
        quantization.quantize_static(
            folded,
            path,
            Calibration({name: sample[None]} for sample in work.peer_samples),
            per_channel=True,
            reduce_range=seven_bits,
            activation_type=QuantType.QUInt8,
            weight_type=weights,
            nodes_to_exclude=work.tail_in(folded),
            # A transformer's residual stream does not survive 8 bits.
            op_types_to_quantize=None if work.model.convolutional else ["Conv", "MatMul"],
        )


def write_dynamic(work: Workload, weights: QuantType, seven_bits: bool, path: Path) -> None:
    from onnxruntime.transformers import optimizer

    kind = "bert" if work.model.samples == "tokens" else "vit"
    fused = optimizer.optimize_model(str(work.float_onnx), model_type=kind, opt_level=0)
    fused.model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    quantization.quantize_dynamic(
        fused.model,
        path,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        reduce_range=seven_bits,
        weight_type=weights,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def int8_forms(work: Workload, weights: QuantType) -> list[Form]:
    writers: dict[str, Callable[[Workload, QuantType, bool, Path], None]] = {"static": write_static}
    if not work.model.convolutional:
        writers["dynamic"] = write_dynamic

    def form(method: str, seven_bits: bool) -> Form:
        file = f"onnxruntime_{method}_{weights.name}{'_7bit' * seven_bits}.onnx".lower()
        write = partial(writers[method], work, weights, seven_bits)
        prepare = partial(work.made_by_peer, file, write, [__name__], "onnxruntime")
        return Form(method + ", 7-bit weights" * seven_bits, prepare, last_resort=seven_bits)

    # Without VNNI, sums of signed 8-bit weights can saturate, and those of 7-bit ones cannot.
    widths = [False, True] if weights == QuantType.QInt8 else [False]
    return [form(method, seven_bits) for seven_bits in widths for method in writers]


def u8s8_forms(work: Workload) -> list[Form]:
    return int8_forms(work, QuantType.QInt8)


def u8u8_forms(work: Workload) -> list[Form]:
    return int8_forms(work, QuantType.QUInt8)


def float_forms(work: Workload) -> list[Form]:
    return [Form("float32", lambda: work.float_onnx)]
