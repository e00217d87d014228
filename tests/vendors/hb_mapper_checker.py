"""Runs `hb_mapper checker` on many models, in hb_mapper's own Python: MARCH SECONDS MODEL...

Loading the tool takes longer than checking a small model, so it is loaded once and forked. What it
prints for X.onnx goes to X.MARCH/output.txt, whose last line is `accepted` if it was.
"""

import os
import resource
import sys
from pathlib import Path

from horizon_tc_ui.hb_mapper import main

march, seconds, *names = sys.argv[1:]
for model in (Path(name).resolve() for name in names):
    folder = model.with_suffix(f".{march}")
    folder.mkdir(exist_ok=True)
    (folder / "output.txt").write_text("")
    with (folder / "output.txt").open("a") as output:
        if os.fork() == 0:
            os.chdir(folder)
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
            # The compiler never finishes with some large pools.
            resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds)))
            try:
                main(["checker", "--model-type", "onnx", "--march", march, "--model", str(model)])
            except SystemExit as end:
                # An ordinary exit would delete the temporary folder that all the forks share.
                os._exit(int(bool(end.code)))
        if os.wait()[1] == 0:
            output.write("\naccepted\n")
