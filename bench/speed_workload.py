"""One model's work: its samples, the right answers, and the files that Edgewise makes of it."""

import json
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import speed_exports
from accuracy_models import Array
from command import edgewise
from peer_inputs import for_peers, nodes_after
from speed_cache import cached, code_of, digest
from speed_models import Timed

FOLDER = Path("build/bench")
DEMO_PICTURES = Path("demo/calibration")
# Few, because of the peers only speed and sanity are asked.
PEER_PICTURES = 8
CHECKED_PICTURES = 4


class Workload:
    def __init__(self, program: Path, model: Timed, corpus: Path | None, keep_models: bool) -> None:
        self.program, self.model, self.keep_models = program, model, keep_models
        self.folder = FOLDER / model.name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.source = model.file(corpus or Path())
        self.key = (digest(self.source), model.flags())
        self.peer_samples: Any
        if model.samples == "tokens":
            self.calibration = self.folder / "tokens.npy"
            np.save(self.calibration, samples := speed_exports.tokens())
            self.peer_samples, checked = samples[:PEER_PICTURES], samples[-CHECKED_PICTURES:]
        else:
            self.calibration = corpus / model.samples / "calibration" if corpus else DEMO_PICTURES
            unseen = self.calibration.with_name("eval") if corpus else DEMO_PICTURES
            self.peer_samples = self.inputs_from(self.calibration, PEER_PICTURES)
            checked = self.inputs_from(unseen, CHECKED_PICTURES)
        self.checks, self.sample = self.folder / "checks.npy", self.folder / "sample.npy"
        np.save(self.checks, checked)
        np.save(self.sample, checked[:1])

    def inputs_from(self, folder: Path, count: int) -> Any:
        pictures = sorted(folder.glob("*.jpg"))[:count]
        with tempfile.TemporaryDirectory() as scratch:
            arguments = (self.source, *pictures, *self.model.flags(), "-o", scratch)
            edgewise(self.program, "preprocess", *arguments)
            arrays = [np.load(file) for file in sorted(Path(scratch).rglob("*.npy"))]
        return np.array([array.reshape(array.shape[-3:]) for array in arrays], np.float32)

    def made_by_edgewise(self, name: str, write: Callable[[Path], object], *key: object) -> Path:
        whole_key = (self.key, digest(self.program), key)
        return cached(self.folder / name, whole_key, write, self.keep_models)

    def made_by_peer(
        self, name: str, write: Callable[[Path], object], modules: Sequence[str], *packages: str
    ) -> Path:
        """`modules` hold the recipe, and `packages` carry it out."""
        recipe = (code_of("peer_inputs", *modules), [version(package) for package in packages])
        key = (self.key, sorted(self.cut), self.peer_samples.tobytes(), recipe)
        return cached(self.folder / name, key, write)

    def int8_model(self) -> Path:
        def write(path: Path) -> None:
            trust = ["--trust-samples"] * self.model.untrained
            flags = (*self.model.flags(), *trust, "--calib", self.calibration)
            edgewise(self.program, "convert", self.source, *flags, "-o", path.parent)

        pictures = [digest(path) for path in sorted(self.calibration.glob("*.jpg"))]
        return self.made_by_edgewise("model.ewm", write, pictures)

    def float_model(self) -> Path:
        def write(path: Path) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                archive = Path(scratch, "model.ewa")
                edgewise(self.program, "parse", self.source, *self.model.flags(), "-o", archive)
                edgewise(self.program, "compile", archive, "-o", path)

        return self.made_by_edgewise("model_float.ewm", write)

    @cached_property
    def cut(self) -> set[str]:
        """The tensors after which Edgewise computes in float."""

        def write(path: Path) -> None:
            answer = edgewise(self.program, "inspect", self.source, *self.model.flags()).answer
            path.write_text(json.dumps([point["tensor"] for point in answer["cut"]]))

        return set(json.loads(self.made_by_edgewise("cut.json", write).read_text()))

    @cached_property
    def float_onnx(self) -> Path:
        key = (self.key, code_of("peer_inputs"), version("onnx"))

        def write(path: Path) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                source = self.source
                if source.suffix == ".tflite":
                    source = Path(scratch, "exported.onnx")
                    edgewise(self.program, "export", self.source, "--format", "onnx", "-o", source)
                for_peers(source, path.parent, self.peer_samples[:1].shape)

        return cached(self.folder / "float.onnx", key, write)

    def tail_in(self, model: Path) -> list[str]:
        return nodes_after(model, self.cut)

    @cached_property
    def expected(self) -> Array:
        def write(path: Path) -> None:
            session = onnxruntime.InferenceSession(self.float_onnx)
            feeds = ({session.get_inputs()[0].name: x[None]} for x in np.load(self.checks))
            np.save(path, [session.run(None, feed)[0] for feed in feeds])

        path = cached(self.folder / "expected.npy", (self.key, digest(self.checks)), write)
        return np.asarray(np.load(path), np.float32)

    def snr_db(self, outputs: Array) -> float:
        """The scores of the checked pictures against those of ONNX Runtime in float."""
        if outputs.size != self.expected.size or not np.isfinite(outputs).all():
            return -np.inf
        signal, found = (
            np.array([self.model.scores(output) for output in each], np.float64)
            for each in (self.expected, outputs.reshape(self.expected.shape))
        )
        with np.errstate(divide="ignore"):
            return float(10 * np.log10(np.sum(signal**2) / np.sum((found - signal) ** 2)))
