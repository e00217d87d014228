"""Builds C and C++ programs against the runtime, as it is installed."""

import subprocess

from harness import PROGRAM, ROOT

BUILD = PROGRAM.parents[1]
STRICT = ["-Wall", "-Wextra", "-Werror"]


def call(*command, **options):
    """What a program prints, which must succeed."""
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def install_with_examples(folder):
    call("cmake", "--install", BUILD, "--prefix", folder / "prefix")
    flags = [f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}", f"-DCMAKE_C_FLAGS={' '.join(STRICT)}"]
    call("cmake", "-G", "Ninja", "-S", ROOT / "examples/c", "-B", folder, *flags)
    call("cmake", "--build", folder)
    return folder


def build_plugin(source, folder):
    (folder / "plugin.c").write_text(f"#include <edgewise/edgewise.h>\n{source}")
    target = folder / "plugin.so"
    call("cc", "-shared", "-fPIC", "-I", ROOT / "include", folder / "plugin.c", "-o", target)
    return target


def printed_detections(text):
    """Labels, scores and boxes, from the lines that the examples print."""
    rows = [line.split() for line in text.splitlines()]
    return [row[0] for row in rows], [[float(word) for word in row[1:]] for row in rows]
