"""Rules that hold for the tree as a whole."""

import re
import subprocess

from harness import PROGRAM, ROOT, edgewise, execute, refusal

SOURCE = ROOT / "src"
SYSTEM_HEADERS = {
    "arm_neon.h",
    "cpuid.h",
    "dlfcn.h",
    "edgewise/edgewise.h",
    "immintrin.h",
    "sched.h",
    "sys/auxv.h",
    "unistd.h",
}


def layers():
    return re.findall(r"^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def includes(folder, pattern):
    for path in (SOURCE / folder).rglob("*"):
        if path.suffix in (".cpp", ".h"):
            yield from ((path, name) for name in re.findall(pattern, path.read_text()))


def test_a_folder_includes_only_folders_above_it():
    order = layers()
    assert sorted(order) == sorted(path.name for path in SOURCE.iterdir() if path.is_dir())
    for rank, folder in enumerate(order):
        for path, included in includes(folder, r'#include "(\w+)/'):
            assert included in order[: rank + 1], path


def test_the_runtime_needs_only_the_standard_library():
    order = layers()
    for folder in order[: order.index("capi") + 1]:
        for path, header in includes(folder, r"#include <(.*[./].*)>"):
            assert header in SYSTEM_HEADERS, path


def test_code_for_an_instruction_set_cannot_leak_to_other_cpus():
    """The linker may pick any copy of a shared inline function, so these files must offer none."""
    objects = list(PROGRAM.parents[1].glob("src/**/kernels/x86/*.cpp.o"))
    assert objects
    for path in objects:
        listing = subprocess.check_output(["nm", "--defined-only", "--demangle", path], text=True)
        assert not re.findall(r"^\w+ [TW] .*", listing, re.MULTILINE), path


def test_every_diagnostic_has_a_long_form():
    declared = {code for _, code in includes("", r'"([a-z-]+)"_code')}
    entries = edgewise("explain")["explanations"]
    assert sorted(entry["code"] for entry in entries) == sorted(declared)
    for entry in entries:
        summary, _, rest = entry["text"].partition("\n\n")
        assert "\n" not in summary
        assert rest


def test_explain_takes_a_code_as_it_is_pasted_and_answers_a_wrong_one():
    assert "--tensor-shapes" in execute("explain", "error[free-axes]:").stdout
    assert "free-axes" in refusal("explain", "free-axis")["help"]
