import os
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("detectors", "harness", "native")

from harness import DEMO, DEMO_RECIPE, edgewise  # noqa: E402
from native import install_with_examples  # noqa: E402

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def corpus():
    if "EDGEWISE_CORPUS" not in os.environ:
        pytest.skip("EDGEWISE_CORPUS is not set")
    return Path(os.environ["EDGEWISE_CORPUS"])


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder that converting the demo detector gives."""
    folder = tmp_path_factory.mktemp("demo")
    flags = ("--calib", DEMO / "calibration", "--class-names", DEMO / "classes.txt", *DEMO_RECIPE)
    edgewise("convert", DEMO / "shapes.onnx", *flags, "--with-pictures", "-o", folder)
    return folder


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """The folder of the built C examples, with the installed runtime in `prefix`."""
    return install_with_examples(tmp_path_factory.mktemp("examples"))
