"""Builds the wheels and the board's .deb for glibc 2.28, with conda-forge's compilers."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bundle import bundle, copy_licences

ROOT = Path(__file__).resolve().parents[1]
TOOLS, LIBRARIES = Path(sys.prefix), ROOT / "build/conda/libraries"
OUTPUT = ROOT / "build/packages"
# Linked statically, libarchive's readers of ZIP and tar need no XML, and so not 33 MB of ICU.
ARCHIVE = ["libarchive.a"] + [
    f"lib{name}.so" for name in ("bz2", "crypto", "iconv", "lzma", "z", "zstd")
]
COMPILED_IN = [
    "lib/libarchive.a",
    "include/CLI/CLI.hpp",
    "include/flatbuffers/flatbuffers.h",
    "include/nlohmann/json.hpp",
]


def run(*words: str | Path, **variables: str) -> None:
    subprocess.run(words, env=os.environ | variables, check=True)


def tool(machine: str, name: str) -> Path:
    return TOOLS / f"bin/{machine}-conda-linux-gnu-{name}"


def definitions(machine: str, linking: str) -> dict[str, str]:
    flags = {f"CMAKE_{kind}_LINKER_FLAGS": linking for kind in ("EXE", "MODULE", "SHARED")}
    programs = {"CMAKE_CXX_COMPILER": "g++", "CMAKE_STRIP": "strip"}
    return flags | {key: str(tool(machine, name)) for key, name in programs.items()}


def unpacked_wheel(source: Path, machine: str, defined: dict[str, str], scratch: Path) -> Path:
    settings = [f"-Ccmake.define.{name}={value}" for name, value in defined.items()]
    settings.append(f"-Cbuild-dir={ROOT}/build/manylinux-{machine}")
    pip = (sys.executable, "-m", "pip", "wheel", "-v", "--no-deps", "--no-build-isolation")
    run(*pip, "-w", scratch, *settings, source, _PYTHON_HOST_PLATFORM=f"linux-{machine}")
    (wheel,) = scratch.glob("*.whl")
    run("wheel", "unpack", "-d", scratch / "unpacked", wheel)
    wheel.unlink()
    return next((scratch / "unpacked").iterdir())


def licences_in(tree: Path) -> Path:
    return next(tree.glob("*.dist-info")) / "licenses"


def pack(tree: Path, platform: str) -> None:
    """auditwheel gives the tag, if nothing needs a later system."""
    run("wheel", "pack", "-d", tree.parent, tree)
    (wheel,) = tree.parent.glob("*.whl")
    flags = ("--plat", platform, "--only-plat", "--zip-compression-level", "9")
    run("auditwheel", "repair", *flags, "-w", OUTPUT, wheel)


def compiled_stb() -> Path:
    """conda-forge lacks it, but Debian's header holds all of its code."""
    folder = ROOT / "build/conda/stb"
    if not (folder / "stb.o").exists():
        shutil.copytree("/usr/include/stb", folder / "stb", dirs_exist_ok=True)
        only_bmp = (
            "-DSTB_IMAGE_IMPLEMENTATION",
            "-DSTBI_ONLY_BMP",
            f"-ffile-prefix-map={folder}=.",
        )
        source = ("-xc", folder / "stb/stb_image.h")
        flags = ("-O2", "-fPIC", "-fvisibility=hidden", *only_bmp)
        run(tool("x86_64", "gcc"), *flags, "-c", *source, "-o", folder / "stb.o")
    return folder


def toolchain(scratch: Path) -> None:
    stb = compiled_stb()
    linking = f"-Wl,--as-needed,--exclude-libs=ALL,-rpath={LIBRARIES}/lib -L{LIBRARIES}/lib"
    defined = definitions("x86_64", linking) | {
        "CMAKE_PREFIX_PATH": f"{LIBRARIES};{stb}",
        "EDGEWISE_archive_LIBRARY": ";".join(str(LIBRARIES / "lib" / name) for name in ARCHIVE),
        "EDGEWISE_stb_LIBRARY": str(stb / "stb.o"),
    }
    tree = unpacked_wheel(ROOT, "x86_64", defined, scratch)
    ours = [tree / "edgewise/edgewise", tree / "edgewise/_core.abi3.so"]
    theirs = bundle(ours, LIBRARIES, tree / "edgewise.libs", tool("x86_64", "strip"))
    theirs += [LIBRARIES / name for name in COMPILED_IN]
    copy_licences(LIBRARIES, theirs, licences_in(tree))
    (licences_in(tree) / "stb").mkdir()
    shutil.copy("/usr/share/doc/libstb-dev/copyright", licences_in(tree) / "stb")
    shutil.copy("/usr/share/common-licenses/GPL-3", licences_in(tree))  # GCC's exception amends it.
    pack(tree, "manylinux_2_28_x86_64")


def board(scratch: Path) -> None:
    # conda-forge's own specs would have the board search this machine's folders for libraries.
    specs = ROOT / "build/conda/aarch64.specs"
    specs.write_bytes(subprocess.check_output([tool("aarch64", "g++"), "-dumpspecs"]))
    defined = definitions("aarch64", f"-static-libstdc++ -specs={specs}") | {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
    }
    # For another machine, auditwheel chooses the tag itself.
    pack(unpacked_wheel(ROOT / "src/board", "aarch64", defined, scratch), "auto")

    folder = ROOT / "build/deb-aarch64"
    defined |= {
        "CPACK_DEBIAN_PACKAGE_DEPENDS": "libc6 (>= 2.28), libgcc-s1 | libgcc1",
        "EDGEWISE_RUNTIME_ONLY": "ON",
    }
    flags = [f"-D{name}={value}" for name, value in defined.items()]
    run("cmake", "-G", "Ninja", "-S", ROOT, "-B", folder, *flags)
    run("cmake", "--build", folder)
    run("cpack", "--config", folder / "CPackConfig.cmake", "-B", scratch)
    shutil.copy(next(scratch.glob("*.deb")), OUTPUT)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev packages", description=__doc__)
    parser.add_argument("only", nargs="?", choices=["toolchain", "board"])
    only = parser.parse_args().only
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    os.environ["PATH"] = f"{TOOLS}/bin:{os.environ['PATH']}"
    for build in (toolchain, board):
        if only in (None, build.__name__):
            with tempfile.TemporaryDirectory() as scratch:
                build(Path(scratch))


if __name__ == "__main__":
    main()
