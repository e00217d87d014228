"""A runner's files, and how they go into an archive and come back."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import weakref
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .. import _core
from ..diagnostics import error

_SETTINGS = "hailo/settings.json"
_SAMPLE = re.compile(r"hailo/(calibration/\d+/\d+\.npy)")
_JSON_NAME = re.compile(r"""(["'])([^"'\n]+\.json)\1""")


@dataclass
class Settings:
    net_name: str = "model"
    hw_arch: str = "hailo8"
    end_nodes: list[str] = field(default_factory=list)
    script: str = ""
    nms_files: list[str] = field(default_factory=list)
    is_fp_optimized: bool = False


class Workspace:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = Path(tempfile.mkdtemp(prefix="edgewise-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self.archive = self.folder / "model.ewa"
        self.calibration = self.folder / "calibration"
        self.source: Path | None = None

    def protect_source(self, target: Path) -> None:
        if (
            self.source
            and self.source.exists()
            and target.exists()
            and target.samefile(self.source)
        ):
            raise error("cannot-write", f"`{target}` is the source model", "give another path")

    def is_from_tflite(self) -> bool:
        with zipfile.ZipFile(self.archive) as archive:
            return "source/model.tflite" in archive.namelist()

    def add_script(self, text: str, folder: Path) -> None:
        """Takes in the files that it names, found as `--model-script` finds them from `folder`."""

        def taken(match: re.Match[str]) -> str:
            for path in (folder / match[2], Path(match[2]), folder / Path(match[2]).name):
                if path.is_file():
                    self.settings.nms_files.append(path.read_text(encoding="utf-8-sig"))
                    return f'"nms_{len(self.settings.nms_files) - 1}.json"'
            return match[0]

        self.settings.script += _JSON_NAME.sub(taken, text) + "\n"

    def input_steps(self, count: int) -> list[dict[str, Any]]:
        """What the script does to the data for each input."""
        script = os.fsencode(self.script())
        return [json.loads(_core.scripted_input(script, index)) for index in range(count)]

    def script(self) -> Path:
        for index, text in enumerate(self.settings.nms_files):
            (self.folder / f"nms_{index}.json").write_text(text, encoding="utf-8")
        path = self.folder / "model_script.alls"
        path.write_text(self.settings.script + "# The end.\n", encoding="utf-8")
        return path

    def save(self, target: Path) -> None:
        """Other readers of archives pass over the members that it adds."""
        self.protect_source(target)
        temporary = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with zipfile.ZipFile(self.archive) as source, zipfile.ZipFile(temporary, "w") as saved:
                for member in source.infolist():
                    if not member.filename.startswith("hailo/"):
                        saved.writestr(member.filename, source.read(member))
                saved.writestr(_SETTINGS, json.dumps(asdict(self.settings)))
                for path in sorted(self.calibration.glob("*/*.npy")):
                    saved.write(path, f"hailo/{path.relative_to(self.folder)}")
            temporary.replace(target)
        except OSError as cause:
            message = f"cannot write `{target}`: {cause.strerror}"
            raise error("cannot-write", message, "check the path and the free space") from cause
        finally:
            temporary.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: Path) -> Workspace:
        """Of an archive that has been checked. One that `save` did not write gets the defaults."""
        workspace = cls(Settings(net_name=path.stem))
        shutil.copyfile(path, workspace.archive)
        with zipfile.ZipFile(path) as saved:
            if _SETTINGS in saved.namelist():
                workspace.settings = Settings(**json.loads(saved.read(_SETTINGS)))
            for match in filter(None, map(_SAMPLE.fullmatch, saved.namelist())):
                sample = workspace.folder / match[1]
                sample.parent.mkdir(parents=True, exist_ok=True)
                sample.write_bytes(saved.read(match[0]))
        return workspace
