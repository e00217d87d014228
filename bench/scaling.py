"""Each verb at ten times its input; memory over many runs; the largest files."""

import argparse
import ctypes
import resource
import tempfile
from pathlib import Path

import cv2
import edgewise as ew
import numpy as np
import onnx
from calls import load_in_c
from command import Finished, edgewise
from onnx import helper
from scaling_inputs import DEMO, write_chain
from scaling_tenfold import tenfold


def convert(program: Path, folder: Path, nodes: int, side: int, pictures: int) -> Finished:
    files = sorted((DEMO / "calibration").iterdir())
    (folder / "list.txt").write_text("\n".join(str(files[i % len(files)]) for i in range(pictures)))
    model = write_chain(folder / "chain.onnx", nodes // 4, side)
    flags = ("--std", 255, "--calib", folder / "list.txt", "-o", folder / "out")
    return edgewise(program, "convert", model, *flags)


def show(what: str, run: Finished) -> None:
    print(f"{what}: {run.seconds:.1f} s, {run.peak_mib:.0f} MiB", flush=True)


def resident_kib() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def many_runs(program: Path, folder: Path) -> None:
    convert(program, folder, 8, 16, 8)
    x = np.zeros((1, 3, 16, 16), np.float32)
    in_c, model = load_in_c(program, folder / "out/model.ewm"), ew.Model(folder / "out/model.ewm")
    address = ctypes.c_void_p(x.ctypes.data)
    for name, run in {
        "C": lambda: in_c.timed_call(address),
        "Python": lambda: model.run(x),
    }.items():
        sizes = []
        for count in (100, 100_000):
            for _ in range(count):
                run()  # type: ignore[no-untyped-call]
            sizes.append(resident_kib())
        print(f"100,000 runs from {name}: resident memory grows by {sizes[1] - sizes[0]} KiB")


def write_heavy(folder: Path) -> Path:
    """16 dense layers of 268 MB each, in one file beside the model."""
    side, weights = 8192, []
    layer = np.random.default_rng(0).standard_normal((side, side), np.float32) / side**0.5
    with (folder / "heavy.bin").open("wb") as file:
        for i in range(16):
            tensor = onnx.TensorProto(name=f"w{i}", dims=layer.shape, data_type=1)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in {
                "location": "heavy.bin",
                "offset": file.tell(),
                "length": layer.nbytes,
            }.items():
                tensor.external_data.add(key=key, value=str(value))
            np.roll(layer, i).tofile(file)
            weights.append(tensor)
    nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(16)]
    first, last = (helper.make_tensor_value_info(f"x{i}", 1, [1, side]) for i in (0, 16))
    graph = helper.make_graph(nodes, "heavy", [first], [last], weights)
    (folder / "heavy.onnx").write_bytes(helper.make_model(graph).SerializeToString())
    np.save(folder / "x.npy", layer[:2] * side**0.5)
    return folder / "heavy.onnx"


def largest(program: Path, folder: Path) -> None:
    convert(program, folder, 8, 16, 8)
    scene = ew.Picture.read(DEMO / "scene.jpg").pixels
    cv2.imwrite(str(folder / "wide.jpg"), cv2.resize(scene, (12500, 8000)))
    show(
        "run, 100 megapixels",
        edgewise(program, "run", folder / "out/model.ewm", folder / "wide.jpg"),
    )
    flags = ("--effort", "fast", "-o", folder / "out")
    long = write_chain(folder / "long.onnx", 25_000, 4)
    show(
        "convert, 100,000 nodes",
        edgewise(program, "convert", long, "--std", 255, "--calib", DEMO / "calibration", *flags),
    )
    show(
        "convert, 4.3 GB",
        edgewise(program, "convert", write_heavy(folder), "--calib", folder / "x.npy", *flags),
    )


def main() -> None:
    parts = {"tenfold": tenfold, "runs": many_runs, "largest": largest}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edgewise", type=Path, required=True)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](arguments.edgewise, Path(folder))


if __name__ == "__main__":
    main()
