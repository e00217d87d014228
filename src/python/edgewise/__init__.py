"""Gets a trained ONNX or TFLite model onto an edge device.

Each verb of the `edgewise` command is a function here. Its flags are keywords, and it returns what
`--json` prints. `Model` runs a model on arrays and images.
"""

from pathlib import Path

from . import _core
from .diagnostics import Diagnostic, DiagnosticWarning, Error
from .model import Model, Tracker
from .operators import TensorType, register_operator, remove_operator
from .picture import Picture
from .verbs import (
    analyze,
    bench,
    bug_report,
    build,
    check,
    compile,
    convert,
    decode,
    doctor,
    eval,
    explain,
    export,
    inspect,
    optimize,
    parse,
    preprocess,
    report,
    run,
    targets,
    toolchain_install,
    toolchain_list,
    verify,
    zoo_cfg,
    zoo_info,
    zoo_list,
    zoo_query,
)

__version__ = _core.version


def get_include() -> str:
    """The folder with `edgewise/edgewise.h`, for building a plug-in."""
    return str(Path(__file__).parent / "include")


__all__ = [
    "Diagnostic",
    "DiagnosticWarning",
    "Error",
    "Model",
    "Picture",
    "TensorType",
    "Tracker",
    "analyze",
    "bench",
    "bug_report",
    "build",
    "check",
    "compile",
    "convert",
    "decode",
    "doctor",
    "eval",
    "explain",
    "export",
    "get_include",
    "inspect",
    "optimize",
    "parse",
    "preprocess",
    "register_operator",
    "remove_operator",
    "report",
    "run",
    "targets",
    "toolchain_install",
    "toolchain_list",
    "verify",
    "zoo_cfg",
    "zoo_info",
    "zoo_list",
    "zoo_query",
]
