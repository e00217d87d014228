"""Runs in Vela's environment: compiles each file for one accelerator, paying for the imports once.

Beside `X.tflite` it leaves Vela's messages in `X.log`, and `X_vela.tflite` unless Vela fails.
"""

import os
import sys
from pathlib import Path

from ethosu.vela import vela

accelerator, *files = sys.argv[1:]
for path in map(Path, files):
    if os.fork() == 0:  # Vela may abort.
        log = os.open(path.with_suffix(".log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1)
        os.dup2(log, 2)
        flags = ["--accelerator-config", accelerator, "--output-dir", str(path.parent)]
        sys.exit(vela.main([str(path), *flags]))
    os.wait()
