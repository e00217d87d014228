import json
import zipfile

import numpy as np
import onnx
import pytest
from graphs import Graph
from harness import DEMO, DEMO_RECIPE, edgewise, execute, refusal

MODEL = DEMO / "shapes.onnx"


def report(folder, *words):
    process = execute("bug-report", "-o", folder / "bug.zip", *words)
    assert process.returncode == 0, process.stderr
    with zipfile.ZipFile(folder / "bug.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_it_holds_the_failure_and_no_weights_or_pictures(tmp_path):
    script = tmp_path / "my.alls"
    script.write_text("nonsense(\n")
    command = ["export", str(MODEL), "--target", "hailo8", f"--model-script={script}", *DEMO_RECIPE]
    command += ["--calib", str(DEMO / "calibration"), "-o", str(tmp_path / "bundle"), "--json"]
    members = report(tmp_path, "--", *command)
    assert sorted(members) == ["config/my.alls", "graph/shapes.onnx.json", "log.txt", "report.json"]
    facts = json.loads(members["report.json"])
    assert (len(facts["command"]), facts["status"]) == (len(command), 2)
    assert facts["command"][:5] == [
        *command[:1],
        MODEL.name,
        *command[2:4],
        "--model-script=my.alls",
    ]
    assert facts["version"] == execute("--version").stdout.strip()
    assert facts["machine"]["cpu"]
    assert facts["diagnostics"][-1]["code"] == "config-invalid"
    graph, source = json.loads(members["graph/shapes.onnx.json"]), onnx.load(MODEL).graph
    assert [node["operator"] for node in graph["nodes"]] == [node.op_type for node in source.node]
    assert {tensor["values"] for tensor in graph["tensors"] if tensor["dtype"] == "float32"} == {
        None
    }


def test_weights_and_pictures_go_in_on_request(tmp_path):
    command = ("--", "run", MODEL, DEMO / "scene.jpg", *DEMO_RECIPE)
    members = report(tmp_path, "--with-weights", *command)
    assert members["model/shapes.onnx"] == MODEL.read_bytes()
    assert "data/scene.jpg" not in members
    members = report(tmp_path, "--with-pictures", *command)
    assert members["data/scene.jpg"] == (DEMO / "scene.jpg").read_bytes()
    assert "model/shapes.onnx" not in members


def test_constants_in_attributes_stay_out(tmp_path):
    g = Graph()
    secret = np.float32([1234.5, 6789.25])
    constants = (
        g.Constant(value=onnx.numpy_helper.from_array(secret)),
        g.Constant(value_floats=secret.tolist()),
    )
    members = report(tmp_path, g.save(tmp_path, g.Sum(g.input(1, 2), *constants)))
    assert b"Constant" in members["graph/model.onnx.json"]
    assert not any(b"1234.5" in m or secret.tobytes() in m for m in members.values())


@pytest.mark.parametrize("name", ["model.ewa", "model.ewm"])
def test_our_own_files_give_their_graph(demo, tmp_path, name):
    assert json.loads(report(tmp_path, demo / name)[f"graph/{name}.json"])["nodes"]


def test_a_damaged_model_is_reported_too(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(MODEL.read_bytes()[:5000])
    assert json.loads(report(tmp_path, tmp_path / "cut.onnx")["report.json"])["status"] == 2
    assert refusal("bug-report")["code"] == "usage"
    assert edgewise("bug-report", MODEL, "-o", tmp_path / "bug.zip")["members"]


def test_a_model_is_known_by_its_content(tmp_path):
    (tmp_path / "model.bin").write_bytes(MODEL.read_bytes())
    members = report(tmp_path, "--with-pictures", "--", "inspect", tmp_path / "model.bin")
    assert sorted(members) == ["graph/model.bin.json", "log.txt", "report.json"]
