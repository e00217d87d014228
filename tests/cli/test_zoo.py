"""`zoo`, against PyYAML, Python's jmespath and a resolution written here."""

import json
import math
import os
import random
import re
import shutil

import jmespath
import pytest
import yaml
from graphs import Graph
from harness import DEMO, codes, edgewise, execute, refusal

TINY = {
    "base/base.yaml": """
parser: {nodes: [null, null], normalization_params: {mean_list: null, std_list: null}}
evaluation: {task: '${info.task}', classes: 1}
info: {task: N/A, chips: [a, b, c], score: 1}
""",
    "base/yolo.yaml": """
base: [base/base.yaml]
preprocessing: {meta_arch: yolo_v5, padding_color: 114, input_shape: [640, 640, 3]}
parser: {normalization_params: {mean_list: [0, 0, 0], std_list: [255.0, 255.0, 255.0]}}
info: {task: detection, chips: [b]}
""",
    "base/coco.yaml": "evaluation: {classes: 80}\ninfo: {chips: [c, a], score: 37.5}\n",
    "networks/det.yaml": """
base:
- base/yolo.yaml
- base/coco.yaml
network: {network_name: det}
parser: {nodes: [images, ['191', /head/Conv]]}
""",
    "networks/det_seg.yaml": """
base: [networks/det.yaml]
network: {network_name: det_seg}
info: {task: ségmentation, score: null}
""",
    "networks/cls.yaml": "base: [base/base.yaml]\nnetwork: {network_name: cls}\n",
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


@pytest.fixture
def zoo(tmp_path):
    return write(tmp_path / "checkout/cfg", TINY)


def merged(under, over):
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: merged(under.get(key), value) for key, value in over.items()}


def inherited(root, path):
    own, config = yaml.safe_load(path.read_text()), {}
    for base in own.pop("base", []):
        config = merged(config, inherited(root, root / base))
    return merged(config, own)


def resolved(root, path):
    config = inherited(root, path)

    def walk(value):
        if isinstance(value, dict):
            return {key: walk(item) for key, item in value.items()}
        if isinstance(value, str) and (match := re.fullmatch(r"\$\{(\w+)\.(\w+)\}", value)):
            return walk(config[match[1]][match[2]])
        return [walk(item) for item in value] if isinstance(value, list) else value

    return walk(config)


def catalogue(root):
    paths = sorted(root.glob("networks/*.yaml"), key=lambda path: path.stem)
    return {"networks": [resolved(root, path) for path in paths]}


def assert_same(found, expected):
    """Unlike `==`, this tells 1 from 1.0 and True."""
    assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True)


def query(expression, *flags):
    return edgewise("zoo", "query", expression, *flags)["result"]


def printed_config(name, root):
    process = execute("zoo", "cfg", name, "--zoo", root)
    assert process.returncode == 0, process.stderr
    return yaml.safe_load(process.stdout)


def config_of(zoo, text):
    write(zoo, {"networks/x.yaml": text})
    return edgewise("zoo", "cfg", "x", "--zoo", zoo)["config"]


# Configs.


def test_the_root_may_be_given_in_several_ways(zoo):
    write(zoo, {"networks/._det.yaml": b"\0", "networks/notes.txt": "x"})
    names = ["cls", "det", "det_seg"]
    for root in (zoo, zoo.parent, f"{zoo}/networks/"):
        assert edgewise("zoo", "list", "--zoo", root)["networks"] == names
    assert execute("zoo", "--zoo", zoo, "list").stdout.split() == names
    assert refusal("zoo", "list", "--zoo", zoo / "base")["code"] == "zoo-invalid"
    assert refusal("zoo", "list", "--zoo", zoo / "none")["code"] == "file-missing"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no command"),
        (["lst"], "`lst` is not a command"),
        (["list"], "--zoo is required"),
        (["query", "@"], "--zoo is required"),
        (["info"], "name is required"),
        (["list", "more"], "`more` is not expected"),
    ],
)
def test_bad_usage(words, cause):
    error = refusal("zoo", *words)
    assert error["code"] == "usage"
    assert cause in error["message"]


def test_inheritance(zoo):
    config = edgewise("zoo", "cfg", "det_seg", "--zoo", zoo)["config"]
    assert config["info"] == {"task": "ségmentation", "chips": ["c", "a"], "score": None}
    assert config["evaluation"] == {"task": "ségmentation", "classes": 80}
    assert_same(config, resolved(zoo, zoo / "networks/det_seg.yaml"))
    assert_same(printed_config("det_seg", zoo), config)


def test_a_users_own_file_is_resolved_and_written_but_never_replaced(zoo, tmp_path):
    own = write(tmp_path, {"own.yaml": "base: [networks/det.yaml]\ninfo: {task: t}"}) / "own.yaml"
    edgewise("zoo", "cfg", own, "--zoo", zoo, "-o", tmp_path / "out.yaml")
    assert_same(yaml.safe_load((tmp_path / "out.yaml").read_text()), resolved(zoo, own))
    for source in (own, zoo / "base/coco.yaml"):
        assert refusal("zoo", "cfg", own, "--zoo", zoo, "-o", source)["code"] == "cannot-write"


def test_scalars_keep_their_types_and_read_back(zoo):
    plain = """191 '191' "1.5" -0 +7 010 089 0x1F 0b101 0o7 1_000 1:30 1:75 1:30.5 1. .5 -.5 1.0e+20
        1.5e-7 1.2.3 yes No ON off y n tRUE ~ null 'null' '' 640x640x3 8.74G a:b a#b é inf _1 0_
        5_e5 9223372036854775807""".split()  # noqa: SIM905
    plain += [
        "!!str 12",
        "!!float 3",
        "!!str null",
        "'a: b'",
        "'a #b'",
        "' a '",
        "'- a'",
        "[]",
        "{}",
    ]
    plain += [r'"a\nb\t\\\"\x7f\u0085\u2028\U0001F600"', "[[1, [2]], {a: [{b: 1, '1': 2}]}]"]
    text = "".join(f"k{i}: {word}\n" for i, word in enumerate(plain))
    text += "text: |\n  one\n  two\n'<<': 1\n'on': 2\nlast: >\n  a\n  b\n"
    assert_same(config_of(zoo, text), yaml.safe_load(text))
    assert_same(printed_config("x", zoo), yaml.safe_load(text))


def test_scalars_that_omegaconf_reads_otherwise_than_pyyaml(zoo):
    config_of(zoo, "a: [1e-5, 1E3, 2.5e3, 2023-01-30, -.inf]")
    assert_same(printed_config("x", zoo)["a"], [1e-5, 1e3, 2500.0, "2023-01-30", -math.inf])


def test_anchors_and_merge_keys(zoo):
    text = "a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {x: 0, <<: [*a, *b]}\nd: [*a]\n"
    assert_same(config_of(zoo, text), yaml.safe_load(text))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_files_from_other_editors(zoo, ending):
    text = "\ufeff---\n# é\na:\n  - 1\nb: 'x'\n\n---\n".replace("\n", ending)
    assert config_of(zoo, text) == {"a": [1], "b": "x"}


def test_references(zoo):
    config = config_of(
        zoo,
        r"""
a: {n: 3, list: [x, y], sibling: '${.n}', up: '${..text}'}
alias: ${a}
through: ${alias.list[1]}
text: ${a.n} of ${a.list.0}, not \${a.n}
""",
    )
    text = "3 of x, not ${a.n}"
    a = {"n": 3, "list": ["x", "y"], "sibling": 3, "up": text}
    assert config == {"a": a, "alias": a, "through": "y", "text": text}


def doubling(first, step):
    return first + "".join(step.replace("N", str(i + 1)).replace("P", str(i)) for i in range(24))


BAD_CONFIGS = [
    ("a: 1\nb: [1, 2\nc: 3\n", "line 3"),
    ("a:\n  b: 1\n c: 2\n", "line 3"),
    ("a:\n\tb: 1\n", "line 2: it is indented with a tab"),
    ("```yaml\na: 1\n```\n", "line 1: a Markdown fence"),
    ("a: 1\nb: 'open\nc: 3\n", "line 2 or soon after: a quote is never closed"),
    ("a: 1\na: 2\n", "line 2: the key `a` is given twice"),
    ("a: 1\n---\nb: 2\n", "line 3: a second document"),
    ("a:\n  b:\u00a01\n", "line 2: a no-break space"),
    ("a: !Thing 1\n", "tag"),
    ("a: 99999999999999999999\n", "out of range"),
    ("- a\n", "not a map"),
    (", a\n", "line 1"),
    ("", "no settings"),
    ("a: é\n".encode("latin-1"), "UTF-8"),
    ("a: 1\n".encode("utf-16"), "UTF-8"),
    ("a: &a [*a]\n", "inside its own anchor"),
    ("a: " + "[" * 5000 + "]" * 5000, "nested"),
    (doubling("a0: &a0 x\n", "aN: &aN [*aP, *aP]\n"), "aliases are expanded"),
    (doubling("a0: x\n", "aN: ['${aP}', '${aP}']\n"), "references are expanded"),
    (doubling("a0: x\n", "aN: ${aP}${aP}\n"), "references are expanded"),
    ("a: ${b}\nb: ${a}\n", "circle"),
    ("a: {b: '${a}'}\n", "circle"),
    ("a: {b: '${c.d}'}\n", "`${c.d}` at `a.b` refers to nothing"),
    ("a: ${oc.env:HOME}\n", "not a plain path"),
    ("base: [base/none.yaml]\n", "`base/none.yaml` does not exist"),
    ("base: [3]\n", "not a list of paths"),
    ("base: [networks/x.yaml]\n", "networks/x.yaml -> networks/x.yaml"),
]


@pytest.mark.parametrize(("text", "cause"), BAD_CONFIGS, ids=[cause for _, cause in BAD_CONFIGS])
def test_a_bad_config_is_refused_with_its_file_and_cause(zoo, text, cause):
    write(zoo, {"networks/x.yaml": text})
    error = refusal("zoo", "cfg", "x", "--zoo", zoo)
    assert error["code"] == "zoo-invalid"
    assert "networks/x.yaml" in error["message"]
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("wanted", "nearest"),
    [("DET-SEG", "det_seg, det;"), ("seg", "det_seg;"), ("dte", "det;"), ("cls_640", "cls;")],
)
def test_an_unknown_name_is_answered_with_the_nearest(zoo, wanted, nearest):
    error = refusal("zoo", "info", wanted, "--zoo", zoo)
    assert error["code"] == "zoo-unknown-network"
    assert f"nearest: {nearest}" in error["help"]


# Precedent.


def info_of(zoo, text, script=None):
    if script is not None:
        text += "paths: {alls_script: x.alls}\n"
        write(zoo, {"alls/generic/x.alls": script})
    write(zoo, {"networks/x.yaml": text})
    return edgewise("zoo", "info", "x", "--zoo", zoo)


def test_info_gives_what_the_config_states_and_no_more(zoo):
    keys = ("start_nodes", "end_nodes", "mean", "std", "color", "resize", "pad_value")
    det, cls = (edgewise("zoo", "info", name, "--zoo", zoo) for name in ("det", "cls"))
    cut = [["images"], ["191", "/head/Conv"]]
    assert [det[key] for key in keys] == [*cut, [0] * 3, [255] * 3, "rgb", "letterbox", 114]
    assert [cls[key] for key in keys] == [[], [], [], [], None, None, None]
    text = execute("zoo", "info", "det", "--zoo", zoo).stdout
    assert all(word in text for word in ("detection", "/head/Conv", "255,255,255", "letterbox"))


NORMALIZE = "net/n1 = normalization([1, 2, 3],\r\n  [4, 5, 6])  # (\r\n"
SWAP = "swap = input_conversion(input_layer1, bgr_to_rgb)\n"
STATED = "parser: {normalization_params: {mean_list: [7, 8, 9], std_list: [1, 2, 3]}}\n"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("# " + SWAP, ["rgb", [7, 8, 9], [1, 2, 3]]),
        (NORMALIZE, ["rgb", [1, 2, 3], [4, 5, 6]]),
        (NORMALIZE + SWAP, ["bgr", [1, 2, 3], [4, 5, 6]]),
        (SWAP + NORMALIZE, ["bgr", [3, 2, 1], [6, 5, 4]]),
        (SWAP, ["bgr", [9, 8, 7], [3, 2, 1]]),
    ],
)
def test_the_script_overrules_the_yaml_in_the_models_channel_order(zoo, script, expected):
    info = info_of(zoo, STATED, script)
    assert [info["color"], info["mean"], info["std"]] == expected


def test_without_its_script_a_network_has_no_known_channel_order(zoo):
    info = info_of(zoo, STATED + "paths: {alls_script: gone.alls}\n")
    assert [info["color"], info["mean"], codes(info)] == [None, [7, 8, 9], ["zoo-invalid"]]
    g = Graph()
    model = g.save(zoo, g.conv(g.input(1, 3, 8, 8), 3, 4)).rename(zoo / "x.onnx")
    assert refusal("run", model, DEMO / "scene.jpg", "--zoo", zoo)["code"] == "recipe-unknown"


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        ("basic_resnet", ["center-crop", 256, None]),
        ("vit", ["center-crop", 248, None]),
        ("mobilenet, input_shape: [224, 224, 3]", ["center-crop", 256, None]),
        ("efficientnet, input_shape: [300, 300, 3]", ["center-crop", 332, None]),
        ("efficientnet", [None, 0, None]),
        ("yolo_v5, centered: false", ["letterbox-top-left", 0, 0]),
        ("mobilenet_ssd", ["stretch", 0, None]),
        ("unheard_of", [None, 0, None]),
    ],
)
def test_a_named_recipe_implies_the_resizing(zoo, recipe, expected):
    info = info_of(zoo, f"preprocessing: {{meta_arch: {recipe}}}\n")
    assert [info["resize"], info["short_side"], info["pad_value"]] == expected


# Queries.

DATA = {
    "n": [3, -1.5, 0, 10, 3.0],
    "s": ["b", "", "é", "ab", "B"],
    "o": {"a": {"a": 1, "b": [1, 2]}, "b": {"a": 2.5, "b": []}, "c": None, "k-1": False},
    "a": [{"a": 2, "b": "x"}, {"a": 1, "b": "y"}, {"a": 2, "b": "w", "o": {"a": [4, 5]}}],
    "b": [[1, [2, 3]], [], [{"a": [6]}, None], "t", True],
}

EXPRESSIONS = r"""
o."k-1" ; o.none.a ; n[-1] ; n[9] ; n[1:] ; n[::-1] ; n[-99:99:2] ; n[3:0:-2] ; s[0][:1] ; o[0]
b[] ; b[][] ; b[*][0] ; b[].a[] ; o.*.a ; o.*.b[0] ; *.a ; [*] ; a[*].o.a[1] ; a[*].b | [0]
a[?a==`2`].b ; a[?a>`1` && b!='x'] ; a[?!o].b ; a[?o || a<=`1`].b ; n[?@>=`3`] ; s[?@<'b']
a[?b==`x`].a ; `a b` ; `"a\`b"` ; 'it\'s' ; '\n' ; `[1, {"a": null}]` ; `8.74G` ; "\u006e"
`1` == `1.0` ; `1` == `true` ; `{"a":1,"b":2}` == `{"b":2,"a":1}` ; o < o ; !n[2] ; !s[1]
a[].[a, b] ; a[].{x: a, "y z": o.a} ; none.[a] ; none.{a: a} ; {a: n, a: s} ; (a[*].a)[0]
abs(n[1]) ; abs(`-2`) ; avg(n) ; avg(`[]`) ; ceil(n[1]) ; floor(n[1]) ; sum(n) ; sum(a[].a)
contains(s, 'ab') ; contains('abc', 'bc') ; contains(n, `7`) ; starts_with('ab', 'a')
ends_with('ab', 'a') ; join(', ', s) ; keys(o) ; values(o) ; length('é😀') ; length(o) ; length(b)
map(&o, a) ; max(n) ; min(s) ; max(`[]`) ; max_by(a, &a) ; min_by(a, &b) ; sort(n) ; sort(s)
sort_by(a, &a)[].b ; sort_by(`[]`, &a) ; merge(o.a, a[0], `{"z": 1}`) ; not_null(none, o.c, n[2])
reverse('aé😀') ; reverse(n) ; to_array(n) ; to_array(o.c) ; to_number('1e3') ; to_number('-4')
to_number('4x') ; to_number(n) ; to_string(o) ; to_string(s[0]) ; map(&type(@), b) ; s[].length(@)
"""


def assert_queries_agree(expressions, zoo):
    write(zoo, {"networks/a.yaml": yaml.safe_dump(DATA, sort_keys=False)})
    found = query(f"networks[0] | [{', '.join(f'({e})' for e in expressions)}]", "--zoo", zoo)
    for expression, value in zip(expressions, found, strict=True):
        assert_same([expression, value], [expression, jmespath.search(expression, DATA)])


@pytest.mark.filterwarnings("ignore:deprecated string literal")
def test_every_construct_and_function(zoo):
    assert_queries_agree(re.split(r" ; |\n", EXPRESSIONS.strip()), zoo)


def random_expression(rng, depth):
    def inner():
        return random_expression(rng, depth - 1) if depth else rng.choice("abo@")

    text = rng.choice(["a", "b", "o", "n", "@", "*", "!a", "[]", "[*]"])
    for _ in range(rng.randrange(4)):
        step = rng.choice(
            [".a", ".b", ".*", "[]", "[*]", "[0]", "[-1]", "[?X]", ".[X, X]", ".{a: X}"]
        )
        text += re.sub("X", lambda _: inner(), step)
    form = rng.choice(["T", "T", "T", "T | X", "T || X", "T && X", "T != X", "(T)[::-1].a"])
    return re.sub("[TX]", lambda match: text if match[0] == "T" else inner(), form)


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_group_as_in_python(zoo, seed):
    rng = random.Random(seed)
    assert_queries_agree([random_expression(rng, 1) for _ in range(500)], zoo)


BAD_QUERIES = [
    ("networks[", 10, "expected"),
    ("networks.", 10, "a name after the dot"),
    ("'é' b", 5, "an operator or the end"),
    ("a[?b=`1`]", 5, "`==`"),
    ("a[?b>1]", 6, "backticks"),
    ("a[?b==]", 7, "a name or a value"),
    ("a.`b", 3, "never closed"),
    ("`[1,`", 1, "not JSON"),
    ("a[::0]", 2, "step"),
    ("&a", 1, "expected"),
    ("lenght(@)", 1, "nearest: length"),
    ("abs(@, @)", 1, "takes 1 argument"),
    ("sort_by(networks, a)", 1, "`&`"),
    ("@ | abs('a')", 5, "number, not string"),
    ("max_by(networks, &info.score)", 1, "(number|null)[]"),
]


@pytest.mark.parametrize(("expression", "position", "cause"), BAD_QUERIES)
def test_a_bad_query_is_refused_with_the_position(zoo, expression, position, cause):
    error = refusal("zoo", "query", expression, "--zoo", zoo)
    assert error["code"] == "query-invalid"
    assert f"character {position} " in error["message"]
    assert cause in error["message"]


@pytest.mark.parametrize("piece", ["(", "!", "[", "a.", "*.", "a|", "[*]", "abs(", "[@,@]|"])
def test_a_query_cannot_exhaust_the_stack_or_memory(zoo, piece):
    count = 60 if piece == "[@,@]|" else 20000
    message = refusal("zoo", "query", piece * count + "a", "--zoo", zoo)["message"]
    assert ("too large" if count == 60 else "nested") in message


# The cache.


def test_the_cache_follows_every_change(zoo, tmp_path):
    cache = tmp_path / "cache.json"

    def check(root):
        assert_same(query("@", "--zoo", root, "--cache", cache), catalogue(root))

    check(zoo)
    written = cache.stat()
    check(zoo)
    assert (cache.stat().st_ino, cache.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
    base = zoo / "base/coco.yaml"
    before = base.stat()
    base.write_text(base.read_text().replace("80", "81"))
    os.utime(base, ns=(before.st_atime_ns, before.st_mtime_ns))
    check(zoo)
    check(write(zoo, {"networks/new.yaml": "a: 1"}))
    (zoo / "networks/cls.yaml").unlink()
    check(zoo)
    check(write(tmp_path / "other", TINY))


def test_the_cache_answers_alone(zoo, tmp_path):
    cache = tmp_path / "cache.json"
    assert refusal("zoo", "query", "@", "--cache", cache)["code"] == "file-missing"
    query("@", "--zoo", zoo, "--cache", cache)
    expected = catalogue(write(zoo, {"networks/new.yaml": "a: 1"}))
    assert_same(query("@", "--cache", cache), expected)
    shutil.rmtree(zoo)
    answer = edgewise("zoo", "query", "@", "--cache", cache)
    assert_same(answer["result"], expected)
    assert codes(answer) == ["file-missing"]


def test_a_damaged_cache_is_rebuilt(zoo, tmp_path):
    cache = tmp_path / "cache.json"
    query("@", "--zoo", zoo, "--cache", cache)
    good = cache.read_text()
    for damaged in ("", good[:9], good[:500], good.replace("37.5", "37.6")):
        cache.write_text(damaged)
        assert "damaged" in refusal("zoo", "query", "@", "--cache", cache)["message"]
        assert_same(query("@", "--zoo", zoo, "--cache", cache), catalogue(zoo))
        assert cache.read_text() == good


def test_another_file_is_not_taken_for_a_cache(zoo, tmp_path):
    other = write(tmp_path, {"other.json": '{"networks": []}'}) / "other.json"
    answer = edgewise("zoo", "query", "length(networks)", "--zoo", zoo, "--cache", other)
    assert (answer["result"], codes(answer)) == (3, ["cannot-write"])
    assert other.read_text() == '{"networks": []}'


# The real zoo.


@pytest.mark.parametrize(("folder", "count"), [("cfg", 209), ("cfg-v2-extra", 22)])
def test_every_network_of_the_hailo_zoo(corpus, folder, count):
    root = corpus / "hailo-zoo" / folder
    expected = catalogue(root)["networks"]
    names = edgewise("zoo", "list", "--zoo", root)["networks"]
    assert len(names) == count
    assert_same(query("networks", "--zoo", root), expected)
    for name, config in zip(names, expected, strict=True):
        assert_same(printed_config(name, root), config)
        info = edgewise("zoo", "info", name, "--zoo", root)
        ends = config["parser"]["nodes"][1] or []
        assert info["end_nodes"] == ([ends] if isinstance(ends, str) else ends)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("yolov8n", ["rgb", [0, 0, 0], "letterbox"]),
        ("nanodet_repvgg", ["bgr", [103.53, 116.28, 123.675], "letterbox"]),
        ("retinaface_mobilenet_v1_rgbx", ["bgr", [104, 117, 123], None]),
        ("yolox_s_wide_leaky", ["bgr", [0, 0, 0], "letterbox-top-left"]),
        ("clip_vit_b_16_text_encoder", [None, [0], None]),
    ],
)
def test_preprocessing_in_the_hailo_zoo(corpus, name, expected):
    info = edgewise("zoo", "info", name, "--zoo", corpus / "hailo-zoo")
    assert [info["color"], info["mean"], info["resize"]] == expected
