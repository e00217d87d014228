"""Each way to install Edgewise, tried outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from harness import DEMO, DEMO_RECIPE, PROGRAM, ROOT, execute
from native import BUILD, STRICT, call


def assert_converts_and_runs(program, folder):
    flags = ("--calib", DEMO / "calibration", "--class-names", DEMO / "classes.txt", *DEMO_RECIPE)
    call(
        program,
        "convert",
        DEMO / "shapes.onnx",
        *flags,
        "--effort",
        "fast",
        "-o",
        "out",
        cwd=folder,
    )
    assert "triangle" in call(program, "run", "out/model.ewm", DEMO / "scene.jpg", cwd=folder)


@pytest.mark.packaging
def test_a_wheel_from_a_git_url_has_the_package_and_the_command(tmp_path):
    """Installing from a URL builds the wheel and installs that, so this tries both."""
    source = tmp_path / "source"
    for name in call("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, source / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        call("git", *words, cwd=source)
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    tools = tmp_path / "env/bin"
    # Under CMake's own name for the compiler, ccache has it all from the release build.
    environment = {"CXX": "c++"} | dict(os.environ)
    pip = (sys.executable, "-m", "pip", "--python", tools / "python")
    call(*pip, "wheel", "-w", tmp_path / "wheels", f"git+{source.as_uri()}", env=environment)
    shutil.rmtree(source)
    call(*pip, "install", "--no-compile", *tmp_path.glob("wheels/*.whl"))

    assert_converts_and_runs(tools / "edgewise", tmp_path)
    assert "triangle" in call(
        tools / "python", ROOT / "examples/python/detect.py", DEMO, cwd=tmp_path
    )
    script = "import edgewise.hailo, edgewise.rdk; print(edgewise.get_include())"
    headers = call(tools / "python", "-c", script, cwd=tmp_path).strip()
    call("cc", "-shared", "-fPIC", "-I", headers, ROOT / "examples/c/squash.c", cwd=tmp_path)
    assert list(tmp_path.glob("env/**/edgewise/py.typed"))


@pytest.mark.packaging
def test_the_deb_depends_on_all_that_it_links(tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    call("dpkg-deb", "--extract", package, tmp_path / "root")
    program = tmp_path / "root/usr/bin/edgewise"
    assert_converts_and_runs(program, tmp_path)
    depends = re.findall(r"(?:^|, )([\w.+-]+)", call("dpkg-deb", "--field", package, "Depends"))
    provided = call("dpkg-query", "--listfiles", *depends)
    for library in re.findall(r"NEEDED +(\S+)", call("objdump", "-p", program)):
        assert f"/{library}\n" in provided
    assert (tmp_path / "root/usr/share/bash-completion/completions/edgewise").exists()


def test_the_runtime_exports_only_its_interface(examples):
    (library,) = examples.glob("prefix/**/libedgewise_rt.so")
    declared = set(
        re.findall(
            r"^EW_API .*?(ew_\w+)\(",
            (ROOT / "include/edgewise/edgewise.h").read_text(),
            re.MULTILINE,
        )
    )
    exported = re.findall(r" [TWBDRVu] (\w+)", call("nm", "-D", "--defined-only", library))
    assert set(exported) == declared - {"ew_plugin_operators"}
    needed = re.findall(r"NEEDED +(\S+?)\.so", call("objdump", "-p", library))
    assert {name for name in needed if not name.startswith("ld-")} <= {
        "libc",
        "libgcc_s",
        "libm",
        "libstdc++",
    }


@pytest.mark.parametrize(
    ("compiler", "header"),
    [("cc -xc -std=c99", "edgewise.h"), ("c++ -xc++ -std=c++17", "edgewise.hpp")],
)
def test_a_header_stands_alone_and_links_statically(examples, tmp_path, compiler, header):
    (archive,) = examples.glob("prefix/**/libedgewise_rt.a")
    environment = os.environ | {"PKG_CONFIG_PATH": str(archive.parent / "pkgconfig")}
    flags = call("pkg-config", "--static", "--cflags", "--libs", "edgewise", env=environment)
    source = f"#include <edgewise/{header}>\n#include <stdio.h>\n"
    (tmp_path / "app").write_text(source + "int main(void) { ew_run(0); puts(ew_version()); }\n")
    static = flags.replace("-ledgewise_rt", "-l:libedgewise_rt.a").split()
    call(*compiler.split(), *STRICT, "-pedantic", "app", *static, cwd=tmp_path)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert call(tmp_path / "a.out") == f"{version}\n"


def test_missing_libraries_are_named_and_the_runtime_needs_none(tmp_path):
    hidden = ["-DCMAKE_FIND_ROOT_PATH=/nowhere", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    command = ["cmake", "-G", "Ninja", "-S", ROOT, "-B", tmp_path, *hidden]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode != 0
    assert re.search(r"apt install libarchive-dev .*libonnx-dev", process.stderr)
    call(*command, "-DEDGEWISE_RUNTIME_ONLY=ON")


SHELLS = {
    "bash": 'source <(edgewise completion bash); COMP_WORDS=(edgewise "$@"); COMP_CWORD=$#;'
    ' _edgewise edgewise; printf "%s\\n" "${COMPREPLY[@]}"',
    "fish": 'edgewise completion fish | source; complete -C "edgewise $argv[2..]"',
    "zsh": "compdef() { :; }; compadd() { print -rl -- ${(P)2}; }; _files() { :; };"
    " source <(edgewise completion zsh);"
    ' words=(edgewise "$@"); CURRENT=$#words; _edgewise',
}


@pytest.mark.parametrize("shell", SHELLS)
def test_shells_complete_verbs_flags_and_values(shell, tmp_path):
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    for words, expected in [
        (["co"], ["compile", "completion", "convert"]),
        (["zoo", "i"], ["info"]),
        (["convert", "m.onnx", "--eff"], ["--effort"]),
        (["check", "--target", "rdk-x"], ["rdk-x3", "rdk-x5"]),
    ]:
        printed = call(shell, "-c", SHELLS[shell], "shell", *words, env=environment, cwd=tmp_path)
        assert sorted(printed.split()) == expected
    assert execute("__complete", "convert", "--calib", "").stdout == ""
