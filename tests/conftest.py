import os
import signal
from pathlib import Path

import pytest

# Each core has a worker of its own, so more threads would only spin against each other.
IS_WORKER = "PYTEST_XDIST_WORKER" in os.environ
if IS_WORKER:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

# A toolchain that happens to be installed must not build what a test converts.
os.environ.setdefault("EDGEWISE_REAL_TOOLCHAINS", os.environ.get("EDGEWISE_TOOLCHAINS", ""))
os.environ["EDGEWISE_TOOLCHAINS"] = os.devnull
os.environ["EDGEWISE_PYTHON"] = "false"

pytest.register_assert_rewrite("builds", "detectors", "harness", "native")

import harness  # noqa: E402
from fork_server import ForkServer  # noqa: E402
from harness import DEMO, DEMO_RECIPE, edgewise  # noqa: E402
from native import install_with_examples  # noqa: E402

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "corpus" in item.fixturenames:
            item.add_marker("corpus")


@pytest.fixture(scope="session", autouse=True)
def fork_server(tmp_path_factory):
    harness.fork_server = ForkServer(harness.PROGRAM, tmp_path_factory.mktemp("server"), IS_WORKER)
    yield
    harness.fork_server.close()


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
