"""What programs rely on stays: flags, JSON keys, codes, and the C and Python interfaces.

`python test_interface.py` adds what is new to tests/compatibility/interface.txt. No line of that
file is ever changed or removed.
"""

import inspect
import json
import re
import tempfile
from pathlib import Path

import edgewise as ew
import edgewise.hailo
import edgewise.rdk
from harness import DEMO, DEMO_RECIPE, ROOT, execute

PINNED = ROOT / "tests/compatibility/interface.txt"


def flags():
    def offered(*words):
        return execute("__complete", *words).stdout.split()

    nested = [f"{verb} {word}" for verb in ("zoo", "toolchain") for word in offered(verb, "")]
    for verb in [*offered(""), *nested]:
        yield from (f"flag {verb} {flag}" for flag in offered(*verb.split(), "--"))
    yield from (f"target {name}" for name in offered("check", "--target", ""))
    yield from (f"code {entry['code']}" for entry in ew.explain()["explanations"])


def keys_in(value, path):
    if isinstance(value, list):
        yield from (key for item in value for key in keys_in(item, path))
    elif isinstance(value, dict) and not path.endswith((".operators", ".checksums")):
        for key, own in value.items():
            yield from (f"{path}.{key}", *keys_in(own, f"{path}.{key}"))


def json_keys(folder):
    model, scene, archive = DEMO / "shapes.onnx", DEMO / "scene.jpg", folder / "model.ewa"
    calib = ("--calib", DEMO / "calibration")
    (folder / "labels").mkdir()
    (folder / "labels/00.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    labelled = ("--images", DEMO / "calibration", "--labels", folder / "labels")
    for words in [
        ("convert", model, *DEMO_RECIPE, *calib, "--target", "hailo8", "-o", folder),
        ("inspect", archive),
        ("parse", model, "--compare", "-o", folder / "parsed.ewa"),
        ("check", model, "--target", "rdk-x3"),
        ("report", model, "-o", folder),
        ("run", archive, scene, "-o", folder / "run"),
        ("eval", archive, *labelled, "--compare"),
        ("analyze", archive, *calib, "--samples", 1),
        ("bench", archive, "--runs", 1, "--profile"),
        ("preprocess", archive, scene, "-o", folder / "inputs"),
        ("verify", archive, scene),
        ("decode", archive, folder / "run/output_0.npy"),
        ("doctor", archive, *labelled),
        ("targets",),
        ("toolchain", "list"),
        ("explain", "absent"),
        ("explain",),
    ]:
        yield from keys_in(json.loads(execute(*words, "--json").stdout), f"key {words[0]}")
    yield from keys_in(json.loads((folder / "bundle/manifest.json").read_text()), "key manifest")


def c_declarations():
    """A struct's members are numbered, so that one may be added only at its end."""
    header = (ROOT / "include/edgewise/edgewise.h").read_text()
    header = " ".join(re.sub(r"/\*.*?\*/|#.*?\n", "", header, flags=re.DOTALL).split())
    yield from (f"c {text}" for text in re.findall(r"EW_API ([^;]+);", header))
    yield from (f"c {text}" for text in re.findall(r"EW_\w+ = \d+", header))
    for name, body in re.findall(r"struct (\w+) \{(.*?)\}", header):
        yield from (f"c {name} {n}: {own.strip()}" for n, own in enumerate(body.split(";")[:-1]))


def parameters_of(name, function):
    yield name
    for index, own in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name} {index if own.kind == own.POSITIONAL_OR_KEYWORD else '*'}: {own.name}"


def python_names():
    for module in (ew, ew.hailo, ew.rdk):
        for name in module.__all__:
            value, path = getattr(module, name), f"python {module.__name__}.{name}"
            yield path
            members = vars(value).items() if inspect.isclass(value) else [("", value)]
            for member, own in members:
                if inspect.isfunction(own) and (member == "__init__" or member[:1] != "_"):
                    yield from parameters_of(f"{path}.{member}".rstrip("."), own)
                elif member[:1] != "_":
                    yield f"{path}.{member}"


def interface():
    with tempfile.TemporaryDirectory() as folder:
        return {*flags(), *json_keys(Path(folder)), *c_declarations(), *python_names()}


def test_nothing_is_lost_and_all_is_pinned():
    pinned, found = set(PINNED.read_text().splitlines()), interface()
    assert pinned - found == set()
    assert found - pinned == set()


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted({*PINNED.read_text().splitlines(), *interface()})) + "\n")
