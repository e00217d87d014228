"""Under several workers, commands default to one thread. Here each verb gets more."""

import pytest
from coco import PICTURES, rough_labels
from harness import DEMO, DEMO_RECIPE, edgewise

FEW = sorted(PICTURES.iterdir())[:3]
FAST = (DEMO / "shapes.onnx", *DEMO_RECIPE, "--calib", *FEW, "--effort", "fast")
COMMANDS = {
    "run": "{model} {pictures}",
    "eval": "{model} --images {pictures} --labels {labels} --compare",
    "doctor": "{model} --images {pictures} --labels {labels}",
    "verify": "{model} {pictures}/00.jpg {pictures}/01.jpg",
    "analyze": "{model} --calib {pictures}/00.jpg {pictures}/01.jpg",
}


@pytest.mark.parametrize("verb", COMMANDS)
def test_an_answer_does_not_depend_on_threads(demo, tmp_path, verb):
    labels = rough_labels(demo, tmp_path / "labels.json", 0)
    paths = {"model": demo / "model.ewa", "pictures": PICTURES, "labels": labels}
    words = [word.format(**paths) for word in COMMANDS[verb].split()]
    assert edgewise(verb, *words, "--threads", 3) == edgewise(verb, *words, "--threads", 1)


@pytest.mark.parametrize("target", ["ethos-u65", "hailo10h", "rdk-x5", "rk3588"])
def test_a_bundle_does_not_depend_on_threads(tmp_path, target):
    def files(threads):
        folder = tmp_path / "bundle"
        edgewise("export", *FAST, "--target", target, "--threads", threads, "-o", folder)
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    assert files(3) == files(1) != {}
