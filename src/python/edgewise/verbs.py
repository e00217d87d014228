"""Each verb as a function. It returns what `--json` prints, and raises Error for status 2."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import flags as f
from ._commands import call
from .flags import Path, Samples

if TYPE_CHECKING:
    from typing_extensions import Unpack

Answer = dict[str, Any]


def convert(
    model: Path | None = None, output: Path | None = None, **flags: Unpack[f.ConvertFlags]
) -> Answer:
    """Cuts, quantizes (PTQ) and compiles. The folder gets the models, the report and any bundle."""
    return call("convert", [model], {"output": output, **flags})


def inspect(model: Path, **flags: Unpack[f.InspectFlags]) -> Answer:
    """Gives the inputs, outputs, operators, cost and cut."""
    return call("inspect", [model], flags)


def parse(model: Path, output: Path, **flags: Unpack[f.ParseFlags]) -> Answer:
    """Reads and cuts a model, and saves it as a float archive."""
    return call("parse", [model], {"output": output, **flags})


def check(model: Path | None = None, **flags: Unpack[f.CheckFlags]) -> Answer:
    """Says what each target will refuse. One that does not fit raises nothing: see its `fits`."""
    return call("check", [model], flags)


def report(
    model: Path | None = None, output: Path | None = None, **flags: Unpack[f.ReportFlags]
) -> Answer:
    """Writes an HTML page with the verdict, the graph and the cut, also before it raises."""
    return call("report", [model], {"output": output, **flags})


def optimize(
    model: Path | None = None, output: Path | None = None, **flags: Unpack[f.OptimizeFlags]
) -> Answer:
    """Runs post-training quantization (PTQ), and saves an archive."""
    return call("optimize", [model], {"output": output, **flags})


def compile(model: Path, output: Path, **flags: Unpack[f.CompileFlags]) -> Answer:
    """Makes a model for the CPU runtime."""
    return call("compile", [model], {"output": output, **flags})


def export(
    model: Path | None = None, output: Path | None = None, **flags: Unpack[f.ExportFlags]
) -> Answer:
    """Writes a bundle for a vendor's compiler, or an ONNX or TFLite file."""
    return call("export", [model], {"output": output, **flags})


def build(bundle: Path, **flags: Unpack[f.BuildFlags]) -> Answer:
    """Runs the vendor's compiler on a bundle. Damage raises nothing: see `measured`."""
    return call("build", [bundle], flags)


def toolchain_list() -> Answer:
    """Says which of the vendors' toolchains are installed."""
    return call("toolchain list", [], {})


def toolchain_install(name: str, files: Path | Sequence[Path] | None = None) -> Answer:
    """Downloads and installs a toolchain, or a target's. `files` are those of `--from`."""
    return call("toolchain install", [name], {"from": files})


def run(model: Path, samples: Samples, **flags: Unpack[f.RunFlags]) -> Answer:
    """Gives each sample's detections or classes. `Model` gives arrays, and loads only once."""
    return call("run", [model], flags, samples)


def eval(model: Path, images: Path, **flags: Unpack[f.EvalFlags]) -> Answer:
    """Measures top-1 and top-5, or mAP."""
    return call("eval", [model], {"images": images, **flags})


def analyze(model: Path | None = None, **flags: Unpack[f.AnalyzeFlags]) -> Answer:
    """Finds the layers with the most quantization error, and a fix."""
    return call("analyze", [model], flags)


def bench(model: Path, sample: Samples | None = None, **flags: Unpack[f.BenchFlags]) -> Answer:
    """Measures latency and throughput."""
    return call("bench", [model], flags, sample)


def preprocess(
    model: Path | None, samples: Samples, output: Path, **flags: Unpack[f.PreprocessFlags]
) -> Answer:
    """Writes a model's inputs, or without a model what `transform` or `chain` gives."""
    return call("preprocess", [model], {"output": output, **flags}, samples)


def verify(model: Path, inputs: Samples | None = None, **flags: Unpack[f.VerifyFlags]) -> Answer:
    """Compares each stage with the one before. A difference raises nothing: see `passed`."""
    return call("verify", [model], flags, inputs)


def decode(model: Path, dumps: Samples, **flags: Unpack[f.DecodeFlags]) -> Answer:
    """Turns the raw outputs of a vendor's runtime into results."""
    return call("decode", [model], flags, dumps)


def doctor(model: Path, images: Path, **flags: Unpack[f.DoctorFlags]) -> Answer:
    """Finds out why a model finds nothing."""
    return call("doctor", [model], {"images": images, **flags})


def bug_report(command: Sequence[Path], **flags: Unpack[f.BugReportFlags]) -> Answer:
    """Runs the words of a command in a process of its own, and packs what a report needs."""
    return call("bug-report", command, flags)


def targets(target: str | None = None) -> Answer:
    """Lists the NPUs with their limits."""
    return call("targets", [target], {})


def explain(code: str | None = None) -> Answer:
    """Gives the long form of a diagnostic, or of all."""
    return call("explain", [code], {})


def zoo_list(*, zoo: Path, **flags: Unpack[f.ZooListFlags]) -> Answer:
    """Lists a model zoo's networks."""
    return call("zoo list", [], {"zoo": zoo, **flags})


def zoo_info(name: Path, *, zoo: Path, **flags: Unpack[f.ZooInfoFlags]) -> Answer:
    """Gives a network's task, cut and preprocessing."""
    return call("zoo info", [name], {"zoo": zoo, **flags})


def zoo_cfg(
    name: Path, *, zoo: Path, output: Path | None = None, **flags: Unpack[f.ZooCfgFlags]
) -> Answer:
    """Gives a network's config with all that it inherits."""
    return call("zoo cfg", [name], {"zoo": zoo, "output": output, **flags})


def zoo_query(
    expression: str,
    *,
    zoo: Path | None = None,
    cache: Path | None = None,
    **flags: Unpack[f.ZooQueryFlags],
) -> Answer:
    """Searches all configs with JMESPath."""
    return call("zoo query", [expression], {"zoo": zoo, "cache": cache, **flags})
