"""Rules that hold for the tree as a whole."""

import re
import subprocess

from harness import PROGRAM, ROOT, edgewise, execute, refusal


def test_code_for_an_instruction_set_cannot_leak_to_other_cpus():
    """The linker may pick any copy of a shared inline function, so these files must offer none."""
    objects = list(PROGRAM.parents[1].glob("src/**/kernels/x86/*.cpp.o"))
    assert objects
    for path in objects:
        listing = subprocess.check_output(["nm", "--defined-only", "--demangle", path], text=True)
        assert not re.findall(r"^\w+ [TW] .*", listing, re.MULTILINE), path


def test_every_diagnostic_has_a_long_form():
    paths = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".cpp", ".h")]
    declared = set(re.findall(r'"([^"]+)"_code', "".join(path.read_text() for path in paths)))
    entries = edgewise("explain")["explanations"]
    assert sorted(entry["code"] for entry in entries) == sorted(declared)
    for entry in entries:
        summary, _, rest = entry["text"].partition("\n\n")
        assert "\n" not in summary
        assert rest


def test_explain_takes_a_code_as_it_is_pasted_and_answers_a_wrong_one():
    assert "--tensor-shapes" in execute("explain", "error[free-axes]:").stdout
    assert "free-axes" in refusal("explain", "free-axis")["help"]
