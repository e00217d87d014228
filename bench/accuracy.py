"""The loss from quantizing, beside ONNX Runtime's quantizer and NNCF on the same pictures."""

import argparse
import json
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from accuracy_models import MODELS, Model
from accuracy_scores import DECODING, Answer, Dataset, loss_of
from command import Finished, edgewise, measured
from peer_inputs import for_peers, nodes_after

STEPS = ["fusion", "cross-layer", "equalization", "smoothing", "bias-correction"]
STEPS += ["error-feedback", "refit", "pair-safe", "promotion"]
# `convert` reports these under another step, or not at all.
UNLISTED = ["fusion", "bias-correction", "error-feedback", "pair-safe"]


class Trial:
    def __init__(self, program: Path, model: Model, corpus: Path, folder: Path) -> None:
        self.program, self.model, self.folder = program, model, folder
        self.source = model.file(corpus, Path("build/models"))
        self.data = Dataset(corpus, model)
        self.float_file = for_peers(self.source, folder)

    def answers_of(self, file: Path) -> list[Answer]:
        return self.data.answers_of(onnxruntime.InferenceSession(file))

    def start_table(self) -> None:
        self.expected = self.answers_of(self.float_file)
        self.reference = self.data.scored(self.expected)
        accuracy = self.reference.on(np.arange(len(self.expected)))
        print(f"\n{self.model.name}: {accuracy:.2f} in float, on ONNX Runtime")
        print("| Quantizer | Loss | 95% interval | Drift, tuned half | Other half |", end="")
        print(" Seconds | MiB | In int8 | Held out |")

    def show(self, title: str, answers: Sequence[Answer], cost: Finished, rest: str = "") -> None:
        loss, low, high = loss_of(self.data.scored(answers), self.reference, len(answers))
        tuned, other = self.data.drifts(answers, self.expected)
        figures = f"{loss:.2f} | {low:.1f} to {high:.1f} | {tuned:.1f} | {other:.1f}"
        print(
            f"| {title} | {figures} | {cost.seconds:.1f} | {cost.peak_mib:.0f} |{rest}", flush=True
        )

    def convert(self, *flags: str, pictures: Path | None = None) -> Finished:
        calibration = ("--calib", pictures or self.data.calibration)
        arguments = (self.source, *self.model.flags(), *calibration, *flags, "-o", self.folder)
        return edgewise(self.program, "convert", *arguments)

    def ours(self, flags: str) -> None:
        done = self.convert(*shlex.split(flags))
        decoding = [word for pair in DECODING.items() for word in pair if self.model.decoder]
        run = edgewise(self.program, "run", self.folder / "model.ewm", self.data.folder, *decoding)
        held = done.answer["held_out_snr_db"]
        rest = f" {100 * done.answer['int8_mac_share']:.1f}% | {f'{held:.1f} dB' if held else ''} |"
        self.show(f"Edgewise {flags}", self.data.answers_in(run.answer["results"]), done, rest)

    def quantize_with(self, tool: str) -> Finished:
        """It leaves the same tail in float as Edgewise does. Its imports are not timed."""
        cut = edgewise(self.program, "inspect", self.source, *self.model.flags()).answer["cut"]
        tail = nodes_after(self.float_file, {point["tensor"] for point in cut})
        files = (self.float_file, self.data.calibration, self.folder / "peer.onnx")
        script = Path(__file__).with_name("accuracy_peer.py")
        succeeded, printed, peak_mib = measured(
            sys.executable, script, tool, self.model.name, *files, *tail
        )
        if not succeeded:
            raise ChildProcessError(tool)
        return Finished({}, json.loads(printed.splitlines()[-1])["seconds"], peak_mib)

    def peer(self, tool: str) -> None:
        try:
            done = self.quantize_with(tool)
        except ChildProcessError:
            print(f"| {tool} | fails |")
        else:
            self.show(tool, self.answers_of(self.folder / "peer.onnx"), done)

    def steps(self, flags: str) -> None:
        """What leaving out each step costs, in signal to noise on the held-out samples."""
        whole = self.convert(*shlex.split(flags)).answer
        print(f"\n{self.model.name} {flags}: {whole['held_out_snr_db']:.1f} dB with all steps")
        tried = {step["step"] for step in whole["steps"]}
        for step in STEPS:
            if step in tried or step in UNLISTED:
                without = self.convert(*shlex.split(flags), "--skip", step).answer
                gain = whole["held_out_snr_db"] - without["held_out_snr_db"]
                print(f"| {step} | {gain:+.1f} dB |", flush=True)

    def cost(self) -> None:
        many = self.folder / "many"
        many.mkdir()
        for path in self.data.calibration.glob("*.jpg"):
            picture = cv2.imread(str(path))
            assert picture is not None
            for shift in range(10):
                cv2.imwrite(str(many / f"{shift}_{path.name}"), picture[shift:, shift:])
        peer = self.quantize_with("onnxruntime")
        print(f"\n{self.model.name}: ONNX Runtime {peer.seconds:.1f} s, {peer.peak_mib:.0f} MiB")
        for title, done in [
            ("fast", self.convert("--effort", "fast")),
            ("default", self.convert()),
            ("default, ten times the pictures", self.convert(pictures=many)),
        ]:
            ratio = done.seconds / peer.seconds
            print(f"| {title} | {done.seconds:.1f} s | {ratio:.2f} | {done.peak_mib:.0f} MiB |")


def main() -> None:
    names = [model.name for model in MODELS]
    parser = argparse.ArgumentParser(prog="./dev bench-accuracy", description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    parser.add_argument("--peers", nargs="*", default=["onnxruntime", "nncf"])
    parser.add_argument("--flags", action="append", help="for `convert`; a row for each use")
    parser.add_argument("--table", choices=["loss", "steps", "cost"], default="loss")
    options = parser.parse_args()
    if "EDGEWISE_CORPUS" not in os.environ:
        parser.error("set EDGEWISE_CORPUS")
    for model in (model for model in MODELS if model.name in options.models):
        with tempfile.TemporaryDirectory() as folder:
            corpus = Path(os.environ["EDGEWISE_CORPUS"])
            trial = Trial(options.edgewise, model, corpus, Path(folder))
            if options.table == "cost":
                trial.cost()
                continue
            if options.table == "loss":
                trial.start_table()
            for flags in options.flags or [""]:
                trial.ours(flags) if options.table == "loss" else trial.steps(flags)
            for tool in options.peers if options.table == "loss" else []:
                trial.peer(tool)


if __name__ == "__main__":
    main()
