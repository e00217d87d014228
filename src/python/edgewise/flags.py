"""The verbs' flags as keywords, for type checkers. docs/commands.md says what each means."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from .picture import Format, Picture

Path = str | os.PathLike[str]
Names = str | Sequence[str]
Numbers = float | str | Sequence[float]
Size = str | tuple[int, int]
Sample = Path | ArrayLike | Picture
Samples = Sample | Iterable[Any] | Mapping[str, Any]
Stage = Literal["source", "parsed", "optimized", "quantized", "compiled"]
Layout = Literal["nchw", "nhwc"]


class LimitFlags(TypedDict, total=False):
    limit: Mapping[str, int | str]


class ModelFlags(LimitFlags, total=False):
    tensor_shapes: Mapping[str, Sequence[int]]
    class_names: Path | Sequence[str]
    plugin: Path | Sequence[Path]
    start_node_names: Names
    end_node_names: Names
    no_cut: bool
    keep_outputs: bool
    views: Literal["per-item", "fold"]
    zoo: Path
    decoder: str
    anchors: Path | Sequence[Any]
    strides: Numbers
    color: Literal["rgb", "bgr", "gray"]
    mean: Numbers
    std: Numbers
    resize: str
    pad_value: int
    antialias: bool
    no_antialias: bool
    input_type: Format | Literal["featuremap"]
    input_range: Literal["full", "video"]
    input_layout: Layout
    frame_size: Size
    row_stride: int


class WorkFlags(ModelFlags, total=False):
    target: Names
    run_on_cpu: Names
    run_on_npu: Names
    no_rewrite: bool
    threads: int


class ParseFlags(WorkFlags, total=False):
    compare: bool
    input: Samples


class ConfigFlags(WorkFlags, total=False):
    calib: Samples
    config: Path
    model_script: Path
    trust_samples: bool


class CheckFlags(ConfigFlags, total=False):
    nodes: bool


class QuantizeFlags(ConfigFlags, total=False):
    effort: Literal["fast", "default", "max"]
    ranges: str
    percentile: float
    skip: Names
    weight_bits: Literal[4, 8]
    activation_bits: Literal[8, 16]
    precision: Mapping[str, str]
    max_loss: float
    images: Path
    labels: Path


class ReportFlags(QuantizeFlags, total=False):
    with_pictures: bool


class ExportFlags(QuantizeFlags, total=False):
    format: Literal["onnx", "qdq", "tflite"]
    stage: Stage
    opset: int


class AnalyzeFlags(QuantizeFlags, total=False):
    samples: int
    top: int


class SelectionFlags(TypedDict, total=False):
    score_threshold: float
    iou_threshold: float
    max_detections: int


class LoadFlags(WorkFlags, total=False):
    stage: Stage


class RunFlags(LoadFlags, SelectionFlags, total=False):
    output: Path
    dump_layers: Path
    trust_samples: bool


class LabelFlags(TypedDict, total=False):
    labels: Path
    label_offset: int


class EvalFlags(LoadFlags, SelectionFlags, LabelFlags, total=False):
    compare: bool
    trust_samples: bool


class BenchFlags(WorkFlags, total=False):
    runs: int
    batch: int
    profile: bool


class PreprocessFlags(ModelFlags, total=False):
    transform: Names
    chain: Path
    read_mode: Literal["opencv", "pillow", "skimage"]
    format: Literal["npy", "raw", "frames"]
    threads: int


class DumpFlags(TypedDict, total=False):
    quantization: Names | Mapping[str, Numbers]
    dtype: str
    layout: Layout


class VerifyFlags(WorkFlags, DumpFlags, total=False):
    samples: int
    reference: Samples
    device_outputs: Samples
    compiled: Path
    tolerance: Mapping[str, float]


class DecodeFlags(ModelFlags, DumpFlags, SelectionFlags, total=False):
    picture: Path
    picture_size: Size
    output: Path


class DoctorFlags(WorkFlags, LabelFlags, total=False):
    reference: Samples
    device_input: Path
    dtype: str
    detections: Path
    decoder_settings: Path


class BugReportFlags(LimitFlags, total=False):
    output: Path
    with_weights: bool
    with_pictures: bool
