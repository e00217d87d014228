"""Gives an unpacked wheel the libraries that it links, and their licences.

auditwheel would leave libstdc++, GLib and others to the system. But a bare system lacks some, and
conda-forge's libraries need a newer libstdc++ than an old system has.
"""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from elftools.elf.elffile import ELFFile

SYSTEM = ("ld-linux", "libc.", "libdl.", "libgcc_s.", "libm.", "libpthread.", "librt.")
MARK = "edgewise"
LICENSED_IN = {"libfreetype6": "freetype"}


def patchelf(*words: str | Path) -> list[str]:
    return subprocess.check_output(["patchelf", *words], text=True).split()


def needed(file: Path) -> list[str]:
    return [name for name in patchelf("--print-needed", file) if not name.startswith(SYSTEM)]


def closure(files: Iterable[Path], prefix: Path) -> dict[str, Path]:
    """By soname, the libraries that the files need, directly or not."""
    found: dict[str, Path] = {}
    waiting = [name for file in files for name in needed(file)]
    while waiting:
        if (name := waiting.pop()) not in found:
            (found[name],) = [*prefix.glob(f"lib/{name}"), *prefix.glob(f"lib/graphviz/{name}")]
            waiting += needed(found[name])
    return found


def exported(library: Path) -> set[str]:
    with library.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        return {one.name for one in symbols if one["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")}


def rename_versions(file: Path) -> None:
    """auditwheel takes libstdc++'s versions for the system's, whichever file defines them."""
    file.write_bytes(
        re.sub(
            rb"(?<=\0)(GLIBCXX_3\.4|CXXABI_1\.3)", lambda name: name[0].lower(), file.read_bytes()
        )
    )


def bundle(files: list[Path], prefix: Path, folder: Path, strip: Path) -> list[Path]:
    """Copies what the files need from `prefix` into `folder`, and gives the originals."""
    libraries = closure(files, prefix)
    # A process may hold another libstdc++ or protobuf, as PyTorch's and TensorFlow's do. The loader
    # merges C++'s unique symbols across libraries, so file names alone would not keep them apart.
    in_cpp = [own for name, own in libraries.items() if "stdc++" in " ".join([name, *needed(own)])]
    symbols = sorted({name for library in in_cpp for name in exported(library)})
    folder.mkdir()
    renames = folder / "renames"
    renames.write_text("".join(f"{name} {name}.{MARK}\n" for name in symbols))

    private = {name: name.replace(".so", f"-{MARK}.so", 1) for name in libraries}
    copies = [Path(shutil.copy(own, folder / private[name])) for name, own in libraries.items()]
    for file in [*files, *copies]:
        subprocess.run([strip, "--strip-unneeded", file], check=True)
        patchelf("--rename-dynamic-symbols", renames, file)
        rename_versions(file)
        swaps = [word for own in needed(file) for word in ("--replace-needed", own, private[own])]
        soname = ["--set-soname", file.name] if file in copies else []
        patchelf(*swaps, *soname, file)
        # Unlike a RUNPATH, an RPATH goes before LD_LIBRARY_PATH.
        place = os.path.relpath(folder, file.parent)
        patchelf("--force-rpath", "--set-rpath", f"$ORIGIN/{place}", file)
    renames.unlink()
    return list(libraries.values())


def copy_licences(prefix: Path, files: Iterable[Path], folder: Path) -> None:
    """Of the packages in `prefix` that hold the files, each with where its source is."""
    left = {str(file.resolve().relative_to(prefix)) for file in files}
    records = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}
    for package in packages.values():
        if left.isdisjoint(package["files"]):
            continue
        left -= set(package["files"])
        name = f"{package['name']}-{package['version']}"
        holder = packages[LICENSED_IN.get(package["name"], package["name"])]
        own = [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
        texts = own[0].parent if own else Path(holder["extracted_package_dir"], "info/licenses")
        shutil.copytree(texts, folder / name)
        for file in package["files"]:  # PCRE2's COPYING only points to such a file.
            if re.match(r"share/doc/[^/]+/LICEN[CS]E", file):
                shutil.copy(prefix / file, folder / name)
        (folder / name / "ORIGIN").write_text(
            f"{name}, under {package['license']}, is conda-forge's build {package['build']}.\n"
            "That package holds its recipe, which names the source and has any patches.\n"
        )
    if left:
        raise LookupError(f"no package of {prefix} holds {sorted(left)}")
