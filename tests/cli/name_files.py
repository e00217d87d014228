"""The same three class names, as each tool saves them."""

import json

NAMES = ["no", "traffic light", "café"]
NUMBERED = dict(enumerate(NAMES))


def lines(form, start=0):
    return "".join(form.format(n, name) + "\n" for n, name in enumerate(NAMES, start))


def categories(start):
    return [{"id": n, "name": name, "supercategory": "set"} for n, name in enumerate(NAMES, start)]


FILES = {
    "list.yaml": "train: a\nval: b\nnames: [no, traffic light, 'café']\n",
    "map.yml": "nc: 3\nnames:\n  2: café\n  0: no\n  1: traffic light  # Red.\n",
    "yaml.txt": "path: x\nnames:\n" + lines("- {1}"),
    "obj.names": lines("{1}"),
    "comment.txt": "# The classes\n" + lines("{1}"),
    "blank.txt": lines("{}  {}"),
    "colon.txt": lines("{}: '{}'"),
    "counted.txt": lines("{}. {}", 1),
    "gaps.txt": "1 no\n2 traffic light\n4 café\n",
    "last.txt": lines("{1} {0}"),
    "table.csv": "id,name\n" + lines("{},{}"),
    "wide.csv": '"mid";"Display name";"index";\n;;;\n' + lines('"m;{0}";"{1}";"{0}";'),
    "row.txt": ", ".join(NAMES),
    "synsets.txt": lines("n0144076{} {}"),
    "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\n"
    + lines("{1}:{0},0,9::"),
    "labelme.txt": "__ignore__\n_background_\n" + lines("{1}"),
    "python.txt": str(NUMBERED).replace(", ", ",\n "),
    "label_map.pbtxt": "# Made by hand\n" + lines("item {{\n  id: {}\n  name: '{}'\n}}", 1),
    "display.txt": lines(
        'item: {{ name: "/m/{0}" id: {0} keypoints {{ id: 7 }} display_name: "{1}" }}', 1
    ).replace("é", r"\303\251"),
    "list.json": json.dumps(NAMES),
    "map.json": json.dumps(NUMBERED),
    "class_to_idx.json": json.dumps({name: n for n, name in reversed(NUMBERED.items())}),
    "keras.json": json.dumps({n: [f"n{n:08}", name] for n, name in NUMBERED.items()}),
    "config.json": json.dumps({"architectures": ["ViT"], "id2label": NUMBERED}, indent=2),
    "coco.json": json.dumps({"images": [{"id": 1}], "categories": categories(5)[::-1]}),
    "largest_ids.json": json.dumps({"categories": categories(2**63 - 3)}),
    "roboflow.json": json.dumps(
        {"categories": [{"id": 0, "name": "set", "supercategory": "none"}, *categories(1)]}
    ),
}
