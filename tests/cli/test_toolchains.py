"""`toolchain install` and `list`, on wheels that the tests write. Nothing is downloaded."""

import sys
import zipfile
from pathlib import Path

import pytest
from harness import edgewise, refusal


def wheel(folder, package, version, module):
    path, info = folder / f"{package}-{version}-py3-none-any.whl", f"{package}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{module}.py", "")
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr(f"{info}/RECORD", "")
    return path


@pytest.fixture
def offline(tmp_path):
    """With this Python alone on the path."""
    (programs := tmp_path / "programs").mkdir()
    (programs / "python{}.{}".format(*sys.version_info)).symlink_to(Path(sys.executable).resolve())
    cache = str(tmp_path / "my cache")
    return {"EDGEWISE_TOOLCHAINS": cache, "PIP_NO_INDEX": "1", "PATH": str(programs)}


def installed(environment):
    listed = edgewise("toolchain", "list", **environment)["toolchains"]
    return {one["name"]: one["version"] for one in listed if one["installed"]}


def test_every_npu_has_one_toolchain():
    listed = edgewise("toolchain", "list")["toolchains"]
    npus = [chip["target"] for chip in edgewise("targets")["targets"] if chip["limits"]]
    assert sorted(target for one in listed for target in one["targets"]) == sorted(npus)
    assert {(one["installed"], one["version"], one["path"]) for one in listed} == {
        (False, None, None)
    }


@pytest.mark.packaging
def test_a_wheel_replaces_the_earlier_one_only_once_it_works(tmp_path, offline):
    def install(version, module="hailo_sdk_client"):
        path = wheel(tmp_path, "hailo_dataflow_compiler", version, module)
        return "toolchain", "install", "hailo8l", "--from", path

    for version in ("3.32.0", "3.33.0"):
        edgewise(*install(version), **offline)
        assert installed(offline) == {"hailo": version}
    assert refusal(*install("1.0", "other"), **offline)["code"] == "toolchain-install"
    assert installed(offline) == {"hailo": "3.33.0"}
    assert len(list(Path(offline["EDGEWISE_TOOLCHAINS"]).glob("*/environment"))) == 1


def test_what_keeps_a_toolchain_from_installing_is_named(tmp_path, offline):
    assert "--from" in refusal("toolchain", "install", "hailo8", **offline)["help"]
    assert "rknn" in refusal("toolchain", "install", "cpu", **offline)["help"]
    error = refusal("toolchain", "install", "rdk-x5", **offline | {"PATH": str(tmp_path)})
    assert "Python 3.10" in error["message"]
    error = refusal("toolchain", "install", "vela", **offline)
    assert "ethos-u-vela" in error["message"]
    assert {path.suffix for path in Path(offline["EDGEWISE_TOOLCHAINS"]).iterdir()} == {".log"}
