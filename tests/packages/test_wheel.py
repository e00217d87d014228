"""The manylinux wheel that `./dev packages` has left, on systems that hold only Python."""

import json
import os
import re
import shutil
import sys
import zipfile

import pytest
from harness import DEMO, DEMO_RECIPE, ROOT, edgewise
from native import call

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
# A mount namespace of its own takes the mounts away again.
ENTER = """
mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; mount -t tmpfs tmpfs "$0/tmp"
mount --bind "$1" "$0/mnt"; shift
exec chroot "$0" env -i -C /mnt PATH=/mnt/env/bin:/usr/bin HOME=/tmp "$@"
"""


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("build/packages/edgewise-*-cp39-abi3-manylinux_2_28_x86_64.whl")
    return path


class System:
    """A bare Debian, where `folder` is the working one and has the wheel installed."""

    def __init__(self, release, python, folder, wheel):
        self.tree, self.folder = ROOT / "build/systems" / release, folder
        if not (self.tree / "usr/bin/python3").exists():
            self.tree.parent.mkdir(exist_ok=True)
            only_python = ("--variant=minbase", "--include=python3,python3-venv")
            call(*AS_ROOT, "debootstrap", *only_python, release, self.tree)
        fitting = ("--python-version", python, "--only-binary", ":all:")
        call(sys.executable, "-m", "pip", "download", *fitting, "-d", folder / "wheels", wheel)
        self("python3", "-m", "venv", "env")
        self("pip", "install", "--no-index", "--find-links", "wheels", "edgewise")

    def __call__(self, *words):
        return call(*AS_ROOT, "unshare", "-m", "sh", "-ec", ENTER, self.tree, self.folder, *words)


@pytest.fixture(scope="module", params=[("bullseye", "3.9"), ("trixie", "3.13")], ids=" ".join)
def system(request, tmp_path_factory, wheel):
    folder = tmp_path_factory.mktemp("system")
    shutil.copytree(DEMO, folder / "demo")
    return System(*request.param, folder, wheel)


def test_it_converts_the_demo_as_the_native_build_does(system, demo):
    flags = ("--calib", "demo/calibration", "--class-names", "demo/classes.txt", *DEMO_RECIPE)
    system("edgewise", "convert", "demo/shapes.onnx", *flags, "--with-pictures", "-o", "out")
    assert (system.folder / "out/model.ewm").read_bytes() == (demo / "model.ewm").read_bytes()
    assert "triangle" in system("edgewise", "run", "out/model.ewm", "demo/scene.jpg", "-o", "seen")
    assert (system.folder / "seen/scene.annotated.png").exists()


def test_it_converts_and_runs_yolov8n(system, corpus):
    shutil.copy(corpus / "onnx/yolov8n.onnx", system.folder)
    shutil.copytree(corpus / "coco/calibration", system.folder / "images")
    image = min((system.folder / "images").glob("*.jpg"))
    system("edgewise", "convert", "yolov8n.onnx", "--calib", "images", "-o", "yolo")
    printed = system("edgewise", "run", "yolo/model.ewm", f"images/{image.name}", "--json")
    (there,) = json.loads(printed)["results"]
    (here,) = edgewise("run", system.folder / "yolo/model.ewm", image)["results"]
    assert there["detections"] == here["detections"] != []


def test_the_python_package_works(system):
    shutil.copy(ROOT / "examples/python/detect.py", system.folder)
    assert "triangle" in system("python", "detect.py", "demo")
    system("python", "-c", "import edgewise.hailo, edgewise.rdk")


PEERS = "onnx.checker.check_model(model); onnxruntime.InferenceSession(model)"
OPENINGS = {
    "after": f"import onnxruntime, onnx, edgewise; {PEERS}",
    "before": f"import edgewise, onnx, onnxruntime; {PEERS}",
    "global": "ctypes.CDLL('libonnx_proto.so', os.RTLD_GLOBAL); import edgewise",
}


@pytest.mark.parametrize("opening", OPENINGS)
def test_it_lives_beside_another_protobuf_and_libstdcxx(wheel, tmp_path, opening):
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, wheel)
    script = f"""
import ctypes, os
model = "{DEMO / "shapes.onnx"}"
{OPENINGS[opening]}
assert edgewise.__file__.startswith(os.getcwd())
print(edgewise.inspect(model)["detector"]["classes"])
try:
    edgewise.Model("missing.ewm")
except edgewise.Error as error:
    print(error.code)
"""
    classes = len((DEMO / "classes.txt").read_text().split())
    assert call(sys.executable, "-c", script, cwd=tmp_path) == f"{classes}\nfile-missing\n"


def test_its_libraries_read_flags_and_files_as_the_systems_do(wheel, tmp_path):
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, wheel)
    tests = [ROOT / f"tests/cli/test_{name}.py" for name in ("bad_input", "decoders", "pictures")]
    environment = os.environ | {"EDGEWISE_PROGRAM": str(tmp_path / "edgewise/edgewise")}
    call(sys.executable, "-m", "pytest", "-m", "not corpus", *tests, env=environment)


def test_it_is_small_and_has_the_licences(wheel):
    assert wheel.stat().st_size <= 30_000_000
    with zipfile.ZipFile(wheel) as files:
        origins = [files.read(name).decode() for name in files.namelist() if "/ORIGIN" in name]
        assert any(re.search("licenses/pcre2.*/LICENCE", name) for name in files.namelist())
        assert not any(str(ROOT).encode() in files.read(name) for name in files.namelist())
    for name in ("graphviz", "libarchive", "libprotobuf", "libsndfile", "libstdcxx"):
        assert any(text.startswith(name) for text in origins)
    for text in origins:
        assert " GPL" not in text or "GCC-exception" in text or " OR " in text
