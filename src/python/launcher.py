#!python
"""The wheel's `edgewise` command. The program stays in the package, beside its libraries."""

import os
import signal
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("edgewise")  # Importing it would load NumPy.
if package is None or package.origin is None:
    sys.exit(f"edgewise: {sys.executable} lacks the package; install it again")
program = os.path.join(os.path.dirname(package.origin), "edgewise")  # noqa: PTH118, PTH120

# Python ignores these, and the program would inherit that.
for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored, signal.SIG_DFL)
try:
    os.execv(program, [program, *sys.argv[1:]])
except OSError as error:
    sys.exit(f"edgewise: cannot run {program}: {error.strerror}; check PYTHONPATH, or reinstall")
