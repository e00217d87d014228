"""Runs one peer in a process of its own, which imports no other.

It answers with a line of JSON: once when it has loaded the model and saved its outputs, and then
for each line of input, which holds a number of runs to time.
"""

import argparse
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[Any], Any]
# Takes the file, the number of threads and the form's setting.
Load = Callable[[Path, int, str], Run]


def import_onnxruntime() -> Load:
    import onnxruntime

    def load(file: Path, threads: int, setting: str) -> Run:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        name = session.get_inputs()[0].name
        return lambda sample: session.run(None, {name: sample})[0]

    return load


def import_openvino() -> Load:
    import openvino

    core = openvino.Core()
    core.get_versions("CPU")  # Loads the plugin's library, which counts as an import.

    def load(file: Path, threads: int, setting: str) -> Run:
        config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        config |= {"INFERENCE_PRECISION_HINT": setting} if setting else {}
        request = core.compile_model(file, "CPU", config).create_infer_request()
        return lambda sample: request.infer(sample, share_inputs=True, share_outputs=True)[0]

    return load


def import_litert() -> Load:
    from ai_edge_litert.interpreter import Interpreter

    def load(file: Path, threads: int, setting: str) -> Run:
        interpreter = Interpreter(str(file), num_threads=threads)
        interpreter.allocate_tensors()
        first, last = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
        fed: dict[str, Any] = {"sample": None}

        def levels_of(sample: Any) -> Any:
            scale, zero = first["quantization"]
            return np.clip(np.rint(sample / scale) + zero, -128, 127).astype(np.int8)

        def run(sample: Any) -> Any:
            # An int8 input is quantized once, outside the timed runs, as NumPy would be slow at it.
            if sample is not fed["sample"]:
                is_int8 = first["dtype"] == np.int8
                fed.update(sample=sample, input=levels_of(sample) if is_int8 else sample)
            interpreter.set_tensor(first["index"], fed["input"])
            interpreter.invoke()
            output = interpreter.get_tensor(last["index"])
            scale, zero = last["quantization"]
            return (output.astype(np.float32) - zero) * scale if scale else output

        return run

    return load


def import_ncnn() -> Load:
    import ncnn

    def load(file: Path, threads: int, setting: str) -> Run:
        net = ncnn.Net()
        net.opt.num_threads = threads
        for option, value in json.loads(setting or "{}").items():
            setattr(net.opt, option, value)
        if net.load_param(str(file)) or net.load_model(str(file.with_suffix(".bin"))):
            sys.exit("ncnn cannot load the file")
        names = sorted(net.output_names())

        def run(sample: Any) -> Any:
            with net.create_extractor() as extractor:
                extractor.input("in0", ncnn.Mat(sample[0]))
                statuses, outputs = zip(*map(extractor.extract, names), strict=True)
            if any(statuses):
                sys.exit(f"ncnn fails with status {min(statuses)}")
            return outputs[0]

        return run

    return load


def import_mnn() -> Load:
    import MNN

    def load(file: Path, threads: int, setting: str) -> Run:
        inputs, outputs = json.loads(file.with_name("ports.json").read_text())
        manager = MNN.nn.create_runtime_manager(({"numThread": threads, **json.loads(setting)},))
        module = MNN.nn.load_module_from_file(
            str(file), inputs, outputs, runtime_manager=manager, shape_mutable=False
        )

        def run(sample: Any) -> Any:
            is_real = sample.dtype == np.float32
            values, dtype = (
                (sample, MNN.expr.float) if is_real else (np.int32(sample), MNN.expr.int)
            )
            (output, *_) = module.forward(
                [MNN.expr.const(values, sample.shape, MNN.expr.NCHW, dtype)]
            )
            return np.array(MNN.expr.convert(output, MNN.expr.NCHW).read())

        return run

    return load


ENGINES = {
    "MNN": import_mnn,
    "onnxruntime": import_onnxruntime,
    "openvino": import_openvino,
    "ai-edge-litert": import_litert,
    "ncnn": import_ncnn,
}


def samples_for(file: Path, samples: Any) -> Any:
    if file.suffix == ".tflite" and samples.ndim == 4 and samples.shape[3] > 4:
        return np.ascontiguousarray(samples.transpose(0, 2, 3, 1))
    return samples


def peak_bytes() -> int:
    """Unlike ru_maxrss, this does not start from the parent's peak."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def milliseconds(run: Run, sample: Any) -> float:
    start = time.perf_counter()
    run(sample)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("threads", type=int)
    parser.add_argument("setting")
    for path in ("file", "samples", "outputs"):
        parser.add_argument(path, type=Path)
    options = parser.parse_args()
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What a library prints must not pass for a reply.

    load = ENGINES[options.engine]()
    samples = samples_for(options.file, np.load(options.samples))
    sample = samples[:1]

    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak that the imports left.
    before, start = peak_bytes(), time.perf_counter()
    run = load(options.file, options.threads, options.setting)
    load_ms = 1000 * (time.perf_counter() - start)
    fastest_ms = min(milliseconds(run, sample) for _ in range(3))
    ready = {"load_ms": load_ms, "memory_bytes": peak_bytes() - before, "ms": fastest_ms}
    np.save(options.outputs, [np.array(run(each[None])) for each in samples])
    print(json.dumps(ready), file=replies)

    for line in sys.stdin:
        for _ in range(2):  # `edgewise bench` warms up with two runs as well.
            run(sample)
        times = [milliseconds(run, sample) for _ in range(int(line))]
        print(json.dumps({"ms": statistics.median(times)}), file=replies)


if __name__ == "__main__":
    main()
