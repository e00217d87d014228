from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import flags as f
from .. import verbs
from ..diagnostics import Diagnostic, DiagnosticWarning, Error, deliver, error
from ..model import Model
from .datasets import samples_in
from .emulator import Emulator, InferenceContext
from .layers import Network
from .workspace import Settings, Workspace


class States(str, Enum):
    UNINITIALIZED = "uninitialized"
    HAILO_MODEL = "hailo_model"
    FP_OPTIMIZED_MODEL = "fp_optimized_model"
    QUANTIZED_MODEL = "quantized_model"


class BundleWritten(Error):
    """What `compile` raises, since only Hailo's compiler can make a HEF from `bundle`."""

    bundle: Path


def _listed(names: f.Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


def _in_order_of(names: list[str], cut: list[dict[str, Any]]) -> list[dict[str, Any]]:
    def position(point: dict[str, Any]) -> int:
        own = [
            index for index, name in enumerate(names) if name in (point["node"], point["tensor"])
        ]
        return own[0] if own else len(names)

    return sorted(cut, key=position)


@contextmanager
def _quietly() -> Iterator[None]:
    """For a step whose warnings another step gives."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DiagnosticWarning)
        yield


class ClientRunner:
    """Parses, optimizes and emulates with Edgewise. docs/python.md says what differs."""

    def __init__(self, hw_arch: str | None = None, har: f.Path | None = None) -> None:
        self._hw_arch = hw_arch
        self._work: Workspace | None = None
        self._facts: dict[str, Any] = {}
        if hw_arch and verbs.targets(hw_arch)["targets"][0]["vendor"] != "hailo":
            raise error("usage", f"`{hw_arch}` is not a Hailo chip", "see `edgewise targets`")
        if har is not None:
            self.load_har(har)

    @property
    def hw_arch(self) -> str:
        return self._hw_arch or (self._work.settings if self._work else Settings).hw_arch

    @property
    def model_name(self) -> str:
        return self._parsed().settings.net_name

    @property
    def model_script(self) -> str:
        return self._parsed().settings.script

    @property
    def state(self) -> States:
        if self._work is None:
            return States.UNINITIALIZED
        if self._facts["stage"] == "quantized":
            return States.QUANTIZED_MODEL
        is_optimized = self._work.settings.is_fp_optimized
        return States.FP_OPTIMIZED_MODEL if is_optimized else States.HAILO_MODEL

    def translate_onnx_model(
        self,
        model: f.Path | bytes,
        net_name: str = "model",
        start_node_names: f.Names | None = None,
        end_node_names: f.Names | None = None,
        net_input_shapes: Mapping[str, Sequence[int]] | Sequence[int] | None = None,
        augmented_path: f.Path | None = None,
        disable_shape_inference: bool = False,
        disable_rt_metadata_extraction: bool = False,
        disable_onnx_simplifier: bool = False,
        net_input_format: Any = None,
    ) -> tuple[str, dict[str, Any]]:
        """The last four change nothing: shapes and layouts come from the graph."""
        work = Workspace(Settings(net_name, self.hw_arch, _listed(end_node_names)))
        if isinstance(model, bytes):
            (work.folder / "source").write_bytes(model)
        flags: f.ParseFlags = {"target": self.hw_arch, "end_node_names": work.settings.end_nodes}
        if isinstance(net_input_shapes, Mapping):
            flags["tensor_shapes"] = net_input_shapes
        elif net_input_shapes is not None:
            flags["tensor_shapes"] = {"": net_input_shapes}
        source = work.folder / "source" if isinstance(model, bytes) else model
        work.source = Path(source).resolve()
        if augmented_path is not None:
            work.protect_source(Path(augmented_path))
        starts = flags["start_node_names"] = _listed(start_node_names)
        parsed = verbs.parse(source, work.archive, **flags)
        lead = parsed["segments"][0]
        after_lead = {*shlex.split(parsed["cut_flags"]), *lead["outputs"]}
        has_lead = lead["device"] == "host" and bool(after_lead & set(starts))
        is_one_piece = [own["device"] for own in parsed["segments"]].count("npu") == 1
        if has_lead and not is_one_piece:
            remedy = "leave out start_node_names, or see `edgewise check`"
            message = "the network after the start does not fit in one piece"
            raise error("invalid-cut", message, remedy)
        # A detector keeps its tail, which describes its boxes.
        if has_lead or (
            is_one_piece and end_node_names and not parsed["detector"] and lead["device"] == "npu"
        ):
            self._keep_only_the_network(work, parsed["cut"])
        self._adopt(work)
        if augmented_path is not None:
            verbs.export(work.archive, augmented_path, format="onnx")
        return self.get_hn(), {}

    def translate_tf_model(
        self,
        model_path: f.Path,
        net_name: str = "model",
        start_node_names: f.Names | None = None,
        end_node_names: f.Names | None = None,
        tensor_shapes: Mapping[str, Sequence[int]] | None = None,
    ) -> tuple[str, dict[str, Any]]:
        return self.translate_onnx_model(
            model_path, net_name, start_node_names, end_node_names, tensor_shapes
        )

    def load_model_script(self, model_script: f.Path, append: bool = False) -> None:
        """A file, or the text itself."""
        work, given = self._parsed(), os.fspath(model_script)
        before = work.settings.script
        is_file = "\n" not in given and (given.endswith(".alls") or "(" not in given) and given
        if is_file and not Path(given).is_file():
            raise error("file-missing", f"`{given}` does not exist", "check the path")
        text = Path(given).read_text("utf-8-sig", "replace") if is_file else given
        count = len(self._facts["inputs"])
        calibrated_with = work.input_steps(count) if self.state == States.QUANTIZED_MODEL else None
        work.settings.script = before if append else ""
        try:
            work.add_script(text, Path(given).parent if is_file else Path())
            # The scales were chosen for the earlier script's input layers, so those stay.
            if calibrated_with and not any(any(own.values()) for own in work.input_steps(count)):
                work.settings.script = ("" if append else before) + work.settings.script
            if calibrated_with and work.input_steps(count) != calibrated_with:
                message = "the script changes the inputs, but the model is already quantized"
                raise error(
                    "recipe-replaced", message, "translate the model again, and load it then"
                )
            with _quietly():
                verbs.check(work.archive, target=self.hw_arch, model_script=work.script())
        except Error:
            work.settings.script = before
            raise

    def optimize_full_precision(self, calib_data: Any = None, data_type: Any = None) -> None:
        self._scripted()
        self._parsed().settings.is_fp_optimized = True

    def optimize(self, calib_data: Any, data_type: Any = None, work_dir: Any = None) -> None:
        work = self._parsed()
        fresh = self._store(calib_data, "new-calibration")
        flags = self._script_flags(fresh)
        verbs.optimize(work.archive, work.folder / "optimized.ewa", **flags)
        (work.folder / "optimized.ewa").replace(work.archive)
        shutil.rmtree(work.calibration, ignore_errors=True)
        fresh.replace(work.calibration)
        self._adopt(work)

    @contextmanager
    def infer_context(
        self,
        inference_context: InferenceContext,
        device_ids: Any = None,
        nms_score_threshold: float | None = None,
        custom_infer_config: Any = None,
        gpu_policy: Any = None,
    ) -> Iterator[Emulator]:
        work, kind = self._parsed(), InferenceContext(inference_context)
        if kind in (InferenceContext.SDK_BIT_EXACT, InferenceContext.SDK_HAILO_HW):
            message = f"only Hailo's tools can give {kind.name}"
            raise error("stage-missing", message, "SDK_QUANTIZED gives an estimate")
        if custom_infer_config is not None:
            remedy = "`analyze_noise` quantizes one layer at a time"
            raise error("usage", "custom_infer_config cannot be followed", remedy)
        is_quantized = kind == InferenceContext.SDK_QUANTIZED
        if is_quantized:
            self._require_quantized()
        cut = bool(work.settings.end_nodes)
        model = Model(work.archive, cut=cut, stage="compiled" if is_quantized else "parsed")
        scripted = () if kind == InferenceContext.SDK_NATIVE else self._scripted()
        tensors = [port["tensor" if "tensor" in port else "name"] for port in self._outputs()]
        emulator = Emulator(model, self.get_hn_model(), tensors, *scripted)
        if emulator.nms and nms_score_threshold is not None:
            emulator.nms["score_threshold"] = nms_score_threshold
        yield emulator

    def infer(
        self,
        context: Emulator,
        dataset: Any,
        data_type: Any = None,
        data_count: int | None = None,
        batch_size: int = 8,
    ) -> NDArray[Any] | list[NDArray[Any]]:
        """Channels-last in and out; a list where there are several outputs."""
        return context.infer(dataset, data_count)

    def analyze_noise(
        self, dataset: Any, batch_size: int = 1, data_count: int = 16, **unused: Any
    ) -> dict[str, Any]:
        """What `edgewise analyze --json` gives."""
        self._require_quantized()
        flags = self._script_flags(self._store(dataset, "analyzed"))
        return verbs.analyze(self._parsed().archive, samples=data_count, **flags)

    def profile(self, hef_filename: Any = None, **unused: Any) -> dict[str, Any]:
        """The verdict of `edgewise check --json`. Only Hailo's compiler knows the speed."""
        verdict: dict[str, Any] = verbs.check(self._parsed().archive, target=self.hw_arch)[
            "targets"
        ][0]
        return verdict

    def compile(self) -> NoReturn:
        """Writes `<net_name>_bundle` into the current folder, and raises BundleWritten."""
        self._require_quantized()
        work = self._parsed()
        bundle = Path(re.sub(r"[^\w-]", "_", self.model_name) + "_bundle").resolve()
        verbs.export(work.archive, bundle, **self._script_flags(work.calibration))
        message = f"only Hailo's compiler can make a HEF, so all that it needs is in `{bundle}`"
        remedy = f"in its environment, run: python {shlex.quote(str(bundle / 'compile.py'))}"
        written = BundleWritten(error("bundle-incomplete", message, remedy).diagnostics)
        written.bundle = bundle
        raise written

    def save_har(self, har_path: f.Path, compressed: bool = False, **unused: Any) -> None:
        work = self._parsed()
        work.settings.hw_arch = self.hw_arch
        work.save(Path(har_path))
        message = f"`{har_path}` is an Edgewise archive, which Hailo's tools cannot open"
        remedy = "`load_har` and the edgewise command do; `compile` writes what Hailo's tools take"
        deliver(
            [
                Diagnostic(
                    severity="warning", code="bundle-choice", message=message, nodes=[], help=remedy
                )
            ]
        )

    def load_har(self, har: f.Path) -> None:
        if Path(har).is_file() and not zipfile.is_zipfile(har):
            remedy = "give what `save_har` wrote, or call `translate_onnx_model`"
            raise error("wrong-file-kind", f"`{har}` is not an archive", remedy)
        verbs.inspect(har)
        self._adopt(Workspace.load(Path(har)))

    def get_hn_model(self) -> Network:
        name, facts = self.model_name, self._facts
        is_tflite = self._parsed().is_from_tflite()
        # A converted TensorFlow model turns its own outputs back, but not those at a cut.
        ends_last = facts["inputs"][0]["layout"] == "nhwc" and not self._parsed().settings.end_nodes
        return Network.of(name, facts["inputs"], self._outputs(), is_tflite or ends_last)

    def get_hn_dict(self) -> dict[str, Any]:
        return self.get_hn_model().as_dict()

    def get_hn(self) -> str:
        return json.dumps(self.get_hn_dict())

    def get_params(self) -> NoReturn:
        remedy = (
            "`edgewise export --format onnx` gives the weights; change them in the source model"
        )
        raise error("usage", "weights are not kept under Hailo's names for layers", remedy)

    def load_params(self, params: Any) -> NoReturn:
        self.get_params()

    def _parsed(self) -> Workspace:
        if self._work is None:
            raise error(
                "stage-missing", "no model is loaded", "call translate_onnx_model or load_har"
            )
        return self._work

    def _require_quantized(self) -> None:
        if self.state != States.QUANTIZED_MODEL:
            raise error(
                "stage-missing", "the model has not been quantized", "call `optimize` first"
            )

    def _adopt(self, work: Workspace) -> None:
        with _quietly():
            self._facts = verbs.inspect(work.archive)
        self._work = work

    def _keep_only_the_network(self, work: Workspace, cut: list[dict[str, Any]]) -> None:
        """As Hailo's parser does: data enters at its start, and a script may change its ends."""
        tensors = [point["tensor"] for point in _in_order_of(work.settings.end_nodes, cut)]
        work.settings.end_nodes = tensors if work.settings.end_nodes else []
        with _quietly():
            verbs.export(work.archive, work.folder / "network", target=self.hw_arch)
            verbs.parse(
                work.folder / "network/npu_0.onnx",
                work.archive,
                end_node_names=work.settings.end_nodes,
            )

    def _outputs(self) -> list[dict[str, Any]]:
        names, outputs = self._parsed().settings.end_nodes, self._facts["outputs"]
        numbers = {port["name"]: number for number, port in enumerate(outputs, 1)}
        ends = _in_order_of(names, self._facts["cut"]) if names else outputs
        return [own | {"number": numbers.get(own.get("tensor"))} for own in ends]

    def _store(self, data: Any, name: str) -> Path:
        folder, layers = self._parsed().folder / name, self.get_hn_model().inputs
        shutil.rmtree(folder, ignore_errors=True)
        for count, sample in enumerate(samples_in(data, layers)):
            for index, (port, values) in enumerate(zip(self._facts["inputs"], sample)):
                (folder / str(index)).mkdir(parents=True, exist_ok=True)
                # The script's convention covers only images.
                own = values if port["layout"] else layers[index].to_source(values)
                np.save(folder / str(index) / f"{count:08}.npy", own)
        if not folder.exists():
            raise error("no-samples", "the data set is empty", "give an array of [N, H, W, C]")
        return folder

    def _script_flags(self, samples: Path) -> dict[str, Any]:
        flags: dict[str, Any] = {"target": self.hw_arch, "model_script": self._parsed().script()}
        if samples.exists():
            ports = enumerate(self._facts["inputs"])
            flags["calib"] = {port["name"]: samples / str(index) for index, port in ports}
        return flags

    def _scripted(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """What a bundle makes of the script: the inputs' steps, and the last segment's ends."""
        work = self._parsed()
        bundle = work.folder / "probe"
        with _quietly():
            flags: f.ExportFlags = {"target": self.hw_arch, "model_script": work.script()}
            diagnostics = verbs.export(work.archive, bundle, **flags)["diagnostics"]
        if work.settings.script.strip():
            deliver([one for one in diagnostics if one["code"].startswith("config-")])
        manifest = json.loads((bundle / "manifest.json").read_text())
        steps = work.input_steps(len(manifest["inputs"]))
        for step, port in zip(steps, manifest["inputs"]):
            if step["mean"]:
                # It leaves out a normalization that the graph has already.
                recipe = manifest["preprocessing"].get(port["name"], {})
                step.update(mean=recipe.get("mean"), std=recipe.get("std"))
        pieces = [own["device_io"] for own in manifest["segments"] if own["device"] == "npu"]
        return steps, pieces[-1] if pieces else {}
