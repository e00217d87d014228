"""The source keeps to the table of folders in docs/architecture.md."""

import re

from harness import ROOT, edgewise

SOURCE = ROOT / "src"
SYSTEM_HEADERS = {
    "arm_neon.h",
    "cpuid.h",
    "dlfcn.h",
    "edgewise/edgewise.h",
    "edgewise/hailo_plugin.h",
    "fcntl.h",
    "getopt.h",
    "immintrin.h",
    "link.h",
    "poll.h",
    "sched.h",
    "spawn.h",
    "sys/auxv.h",
    "sys/socket.h",
    "sys/types.h",
    "sys/wait.h",
    "unistd.h",
}
ROWS = re.findall(
    r"^\| (\w+) \| `(\w+)/` \|.*\|(.*)\|$",
    (ROOT / "docs/architecture.md").read_text(),
    re.MULTILINE,
)
FILES = {
    str(path.relative_to(SOURCE)): path.read_text()
    for path in SOURCE.rglob("*")
    if path.suffix in (".cpp", ".h", ".js", ".py")
}
TEXT = re.compile(r'""".*?"""|R"\(.*?\)"|"(?:[^"\\\n]|\\.)*"|\'(?:[^\'\\\n]|\\.)\'', re.DOTALL)
REMARK = re.compile(TEXT.pattern + r"|//[^\n]*|/\*.*?\*/|# [^\n]*", re.DOTALL)


def tier(name):
    return [folder for own, folder, _ in ROWS if own == name]


def unit_of(path):
    """Each task and each vendor is one of its own."""
    parts = path.split("/")
    return "/".join(parts[:2]) if parts[0] in tier("Extension") and len(parts) > 2 else parts[0]


def allowed_for(path):
    folder, board = path.split("/")[0], tier("Board")
    if folder in board:
        return set(board[: board.index(folder) + 1])
    (cell,) = [cell for _, own, cell in ROWS if own == folder]
    named = [name for word in re.findall(r"[\w/]+", cell) for name in tier(word) or [word]]
    listed = [unit_of(other) for other in FILES if other.startswith(f"{folder}/")]
    return {*board, *named, folder, unit_of(path), *(listed if path.endswith("/list.cpp") else [])}


def files_whose_code_has(pattern):
    return {path for path, text in FILES.items() if re.search(pattern, REMARK.sub("", text))}


def test_every_folder_is_in_the_table():
    folders = [path.name for path in SOURCE.iterdir() if path.is_dir()]
    assert sorted(folder for _, folder, _ in ROWS) == sorted(folders)


def test_a_folder_includes_only_what_the_table_allows():
    for path, text in FILES.items():
        included = {unit_of(name) for name in re.findall(r'#include "(.*)"', text)}
        assert included <= allowed_for(path), path


def test_the_runtime_needs_only_the_standard_library():
    for path, text in FILES.items():
        if path.split("/")[0] in tier("Board"):
            assert set(re.findall(r"#include <(.*[./].*)>", text)) <= SYSTEM_HEADERS, path


def test_only_a_vendors_own_code_names_it():
    chips = edgewise("targets")["targets"]
    folders = [path.name for path in (SOURCE / "vendors").iterdir() if path.is_dir()]
    names = {
        *folders,
        *(n for chip in chips for n in (chip["target"], chip["vendor"], *chip["archs"])),
    }
    found = files_whose_code_has("(?i)" + "|".join(folders))
    for path, text in FILES.items():
        # A name alone in quotes may be compared with, unless it ends a verb's declaration.
        quoted = TEXT.findall(
            re.sub(r'"[^"]*"\}\);', "", text) if path == "cli/verbs.cpp" else text
        )
        if names & {word.strip('"') for word in quoted}:
            found.add(path)
    own = (
        "drivers/",
        "formats/foreign.cpp",  # It tells their compilers' files.
        "vendors/",
        "python/shims.cpp",
        *(f"python/edgewise/{name}/" for name in folders),
    )
    assert {path.split("/")[1] for path in found if path.startswith("vendors/")} > set(folders)
    assert [path for path in found if not path.startswith(own)] == []


def test_only_a_tasks_own_code_names_its_decoder():
    variant = re.search(r"using Decoder =\s+std::variant<([^>]*)>", FILES["decode/decoder.h"])
    kinds = re.findall(r"\w+", variant[1])
    tasks = re.findall(r"struct (\w+) final : Task", "".join(FILES.values()))
    assert len(tasks) == len(kinds)
    found = files_whose_code_has(rf"({'|'.join(kinds + tasks)}|detector_of)")
    assert {path for path in found if not path.startswith(("tasks/", "decode/"))} == {
        "vendors/hailo/boxes.cpp",
        "vendors/hailo/nms.cpp",
        "vendors/hailo/nms.h",
        "vendors/hailo/outputs.cpp",
        "vendors/hailo/user_config.cpp",
        "vendors/hailo/vendor.h",
        "vendors/hailo/widths.cpp",
        "vendors/rockchip/pack.cpp",
    }
