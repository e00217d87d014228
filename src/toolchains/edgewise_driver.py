"""What every vendor's compile.py shares: flags, the record of a build, and the simulator's loop.

It runs in the vendor's Python, which may be as old as 3.8.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import importlib.metadata
import json
import os
import socket
import sys
import tempfile
import traceback
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TextIO

if TYPE_CHECKING:
    from collections.abc import Callable

    Simulator = Callable[[list[Any]], list[Any]]

OUR_ROUTE = "edgewise"


class BuildError(Exception):
    """Holds all that the user needs to be told."""


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise BuildError(f"{path} is not JSON: {error}") from error


@dataclass
class Segment:
    """One NPU segment of the bundle."""

    bundle: Path
    stem: str
    entry: dict[str, Any]
    route: str = OUR_ROUTE

    def path(self, ending: str) -> Path:
        return self.bundle / (self.stem + ending)

    @property
    def inputs(self) -> list[dict[str, Any]]:
        return list(self.entry["device_io"]["inputs"])

    @property
    def model(self) -> Path:
        """With our weights on our route, and otherwise with the source's."""
        return self.path("_scaled.onnx" if self.route == OUR_ROUTE else ".onnx")

    def scales(self) -> dict[str, Any]:
        own = read_json(self.path("_scales.json")) if self.route == OUR_ROUTE else {}
        return {"tensors": {}, "float": [], **own}

    def checksum(self) -> int:
        total = 0
        for path in sorted(self.bundle.glob(f"{self.stem}[._]*")):
            if path.suffix in (".onnx", ".tflite", ".json", ".yaml", ".alls"):
                total = zlib.crc32(path.read_bytes(), total)
        return total


@dataclass
class Built:
    """What a compiler has made of a segment, and says about it."""

    files: list[str]
    layers: list[dict[str, str]] = field(default_factory=list)  # name, op, device and type
    cycles: int | None = None
    latency_ms: float | None = None
    memory_traffic: int | None = None  # In bytes.
    streams: dict[str, str] = field(default_factory=dict)  # The runtime's names for the ports.
    version: str | None = None  # The compiler's, which a board's library must match.


class Compiler:
    """A vendor's part. It works in a temporary folder, and writes to `options.output`."""

    folder = "compiled"
    routes: ClassVar[list[str]] = []  # The vendor's own calibrations.
    environment = ""  # Where a missing module is to be had.
    takes_more_flags = False

    def __init__(self, options: argparse.Namespace, manifest: dict[str, Any]) -> None:
        self.options, self.manifest = options, manifest
        self.settings: dict[str, Any] = {}  # What the simulator needs to know of a build.

    @staticmethod
    def add_flags(parser: argparse.ArgumentParser) -> None:
        pass

    def module(self, name: str) -> Any:
        try:
            return importlib.import_module(name)
        except ImportError as error:
            remedy = "pip install 'setuptools<81'" if error.name == "pkg_resources" else None
            raise BuildError(f"{error}: {remedy or self.environment}") from error

    def build(self, segment: Segment) -> Built:
        raise NotImplementedError

    def simulator(self, segment: Segment, record: dict[str, Any]) -> Simulator:
        """Takes and gives arrays as `device_io` lists them."""
        raise BuildError("this toolchain has no simulator")


def version_of(package: str) -> str | None:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(package)
    return None


def three_channels(frame: Any, port: dict[str, Any]) -> Any:
    """An image input's bytes as [1, H, W, C], with U and V repeated where pixels share them."""
    numpy, form = importlib.import_module("numpy"), port["picture"]["format"]
    height, width = port["shape"][2:] if port["layout"] == "nchw" else port["shape"][1:3]
    if form in ("nv12", "i420"):
        rows = frame.reshape(-1, width)
        height = len(rows) * 2 // 3
        luma, rest = rows[:height], rows[height:]
        if form == "nv12":
            chroma = rest.reshape(height // 2, width // 2, 2)
        else:
            chroma = rest.reshape(2, height // 2, width // 2).transpose(1, 2, 0)
        return numpy.dstack([luma, chroma.repeat(2, 0).repeat(2, 1)])[None]
    if form == "yuy2":
        chroma = frame[0, :, :, 1].reshape(height, width // 2, 2).repeat(2, 1)
        return numpy.dstack([frame[0, :, :, 0], chroma])[None]
    return (frame.transpose(0, 2, 3, 1) if port["layout"] == "nchw" else frame)[..., :3]


def _options(kind: type[Compiler], description: str | None) -> argparse.Namespace:
    def whole(name: str) -> Path:
        return Path(name).resolve()

    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument(
        "--route",
        choices=[OUR_ROUTE, *kind.routes],
        help="whose weights and ranges to build with; default: Edgewise's, if the bundle has them",
    )
    parser.add_argument("--output", type=whole, help=f"default: {kind.folder}/")
    parser.add_argument("--segment", help="build only this one, such as npu_0")
    parser.add_argument(
        "--simulate",
        nargs="+",
        default=[],
        type=whole,
        metavar="FOLDER",
        help="run the simulator on each folder's input_N.npy, which are as device_io lists them, "
        "and write output_N.npy beside them",
    )
    # For `edgewise`, which runs its own copy of the script and talks to it through a socket.
    parser.add_argument("--bundle", type=whole, help=argparse.SUPPRESS)
    parser.add_argument("--caller", type=whole, default=Path.cwd(), help=argparse.SUPPRESS)
    parser.add_argument("--serve", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--built", action="store_true", help=argparse.SUPPRESS)
    kind.add_flags(parser)
    options, more = parser.parse_known_args()
    if more and not kind.takes_more_flags:
        parser.error(f"unrecognized arguments: {' '.join(more)}")
    options.more, options.start = more, Path.cwd()
    options.bundle = options.bundle or Path(__file__).resolve().parent
    options.output = options.output or options.bundle / kind.folder
    if options.output == options.bundle:
        parser.error("--output must not be the bundle itself, whose files it would replace")
    return options


class _Session:
    def __init__(self, kind: type[Compiler], options: argparse.Namespace) -> None:
        manifest = read_json(options.bundle / "manifest.json")
        self.options, self.compiler = options, kind(options, manifest)
        self.simulators: dict[str, Simulator] = {}
        self.segments: dict[str, Segment] = {}
        for entry in manifest["segments"]:
            stem = Path(entry["file"]).stem
            if entry["device"] == "npu" and options.segment in (None, stem):
                self.segments[stem] = Segment(options.bundle, stem, entry)
        if not self.segments:
            raise BuildError(f"the bundle has no NPU segment {options.segment or ''}")
        if options.simulate and len(self.segments) > 1:
            raise BuildError("--simulate needs --segment, because the bundle has several")

    def build(self, segment: Segment) -> None:
        routes = self.compiler.routes
        has_ours = not routes or segment.path("_scales.json").exists()
        segment.route = self.options.route or (OUR_ROUTE if has_ours else routes[0])
        if segment.route == OUR_ROUTE and not has_ours:
            raise BuildError("the bundle has no scales of Edgewise's: export it with --calib")
        self.options.output.mkdir(parents=True, exist_ok=True)
        path = self.options.output / f"{segment.stem}_build.json"
        for stale in [path, *self.options.output.glob(f"{segment.stem}_self_test_*.npy")]:
            stale.unlink(missing_ok=True)
        record = asdict(self.compiler.build(segment))
        if not record["files"]:
            return
        record.update(
            route=segment.route, settings=self.compiler.settings, checksum=segment.checksum()
        )
        path.write_text(json.dumps(record, indent=1), encoding="utf-8")
        for name in record["files"]:
            print("wrote", self.options.output / name)

    def simulate(self, segment: Segment, arrays: list[Any], folder: Path) -> int:
        if segment.stem not in self.simulators:
            record = read_json(self.options.output / f"{segment.stem}_build.json")
            if record["checksum"] != segment.checksum():
                raise BuildError(f"the files of {segment.stem} have changed since it was built")
            segment.route = record["route"]
            self.simulators[segment.stem] = self.compiler.simulator(segment, record)
        outputs = self.simulators[segment.stem](arrays)
        for index, output in enumerate(outputs):
            self.compiler.module("numpy").save(folder / f"output_{index}.npy", output)
        return len(outputs)

    def read_inputs(self, segment: Segment, folder: Path, *, checked: bool) -> list[Any]:
        arrays = []
        for index, port in enumerate(segment.inputs):
            path = folder / f"input_{index}.npy"
            array = self.compiler.module("numpy").load(path) if path.is_file() else None
            is_frame = array is not None and port["picture"] and array.ndim == 1
            if array is None or (
                checked
                and (
                    array.dtype != port["dtype"]
                    or not (is_frame or [*array.shape] == port["shape"])
                )
            ):
                wanted = f"an array of {port['dtype']} with the shape {port['shape']}"
                raise BuildError(f"{path} must be {wanted}")
            arrays.append(array)
        return arrays

    def run(self) -> None:
        for segment in self.segments.values():
            folders = self.options.simulate
            samples = {one: self.read_inputs(segment, one, checked=True) for one in folders}
            self.build(segment)
            for folder, arrays in samples.items():
                self.simulate(segment, arrays, folder)

    def serve(self, channel: TextIO) -> None:
        for segment in [] if self.options.built else self.segments.values():
            _tell(channel, step=f"compiling {segment.stem} by the route `{self.options.route}`")
            self.build(segment)
        _tell(channel, ready=True)
        folder = self.options.start
        while request := channel.readline():
            segment = self.segments[json.loads(request)["segment"]]
            arrays = self.read_inputs(segment, folder, checked=False)
            _tell(channel, outputs=self.simulate(segment, arrays, folder))


def _tell(channel: TextIO, **message: Any) -> None:
    print(json.dumps(message), file=channel, flush=True)


def main(kind: type[Compiler], description: str | None) -> None:
    options = _options(kind, description)
    channel = None if options.serve is None else socket.socket(fileno=options.serve).makefile("rw")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # The tools leave files where they run.
        try:
            session = _Session(kind, options)
            session.run() if channel is None else session.serve(channel)
        except Exception as error:  # Whatever a vendor's tool raises.
            cause = str(error)
            if not isinstance(error, (BuildError, OSError)):
                traceback.print_exc()
                cause = f"{type(error).__name__}: {(cause.strip().splitlines() or [''])[-1]}"
            if channel is not None:
                _tell(channel, failed=cause)
            sys.exit(cause)
        finally:
            os.chdir(options.start)
