/** Quoted if need be, so that a POSIX shell takes it as it is. */
function shellWord(word) {
  return /^[\w./:,+@=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function shellLine(words) {
  return words.map(shellWord).join(" ");
}

/** Lines that break before each flag, once they grow long. */
function shellLines(words) {
  const lines = [""];
  for (const word of words.map(shellWord)) {
    const room = word.startsWith("--") ? 56 : 76;
    if (lines.at(-1) && lines.at(-1).length + word.length > room) lines.push("  ");
    lines[lines.length - 1] += `${word} `;
  }
  return lines.join("\\\n").trimEnd();
}

/** A name that looks like a flag or a file is taken for a name only right after `=`. */
function listFlag(flag, names) {
  if (names.some((name) => name.startsWith("-"))) return names.map((name) => `${flag}=${name}`);
  return names.length > 0 ? [flag, ...names] : [];
}

/** The picks by the names that each kind of tool knows. */
function namesIn(cut) {
  const { model } = cut;
  const computed = (ports) => ports.filter((port) => !port.constant).map((port) => port.name);
  const made = new Map(model.nodes.flatMap((node) => node.outputs.map(({ name }) => [name, node])));
  const tensors = {
    starts: (node) => computed(node.inputs).filter((name) => made.has(name)),
    ends: (node) => computed(node.outputs),
  };
  const isAmbiguous = (node) => (made.get(node.name) ?? node) !== node;
  // Edgewise has added `#position` to a name that the file lacks or repeats.
  const isOurs = (node) => /#\d+$/.test(node.name);
  const names = (usesTensor) => {
    const of = (side) => (node) => (usesTensor(node) ? tensors[side](node) : [node.name]);
    const sorted = (side) => [...new Set([...cut[side]].flatMap(of(side)))];
    return { starts: sorted("starts"), ends: sorted("ends") };
  };
  const ports = (role) => model.nodes.filter((node) => node.role === role).map(({ name }) => name);
  const { starts, ends } = names(() => true);
  const fed = model.above([...cut.ends], (node) => cut.starts.has(node));
  const isFed = (node) => node.role === "input" && (cut.ends.size === 0 || fed.has(node.id));
  const inputs = model.nodes.filter(isFed).map(({ name }) => name);
  return {
    ours: names(isAmbiguous),
    vendors: names((node) => isAmbiguous(node) || isOurs(node)),
    inputs:
      cut.starts.size > 0 && cut.ends.size === 0 ? starts : [...new Set([...starts, ...inputs])],
    outputs: ends.length > 0 ? ends : ports("output"),
  };
}

function cutFlags({ starts, ends }) {
  return [...listFlag("--start-node-names", starts), ...listFlag("--end-node-names", ends)];
}

function ourCut(cut, names) {
  const isEmpty = cut.starts.size + cut.ends.size === 0;
  return isEmpty && !cut.isProposed ? ["--no-cut"] : cutFlags(names.ours);
}

function rdkCommand(parts, arch, names) {
  const extract =
    "import json, sys, onnx.utils; onnx.utils.extract_model(sys.argv[1], sys.argv[2], *map(json.loads, sys.argv[3:]))";
  const lists = [names.inputs, names.outputs].map((list) => JSON.stringify(list));
  const check = arch.startsWith("nash")
    ? ["hb_compile", "--model", "cut.onnx", "--march", arch]
    : ["hb_mapper", "checker", "--model-type", "onnx", "--march", arch, "--model", "cut.onnx"];
  return [["python3", "-c", extract, parts.model, "cut.onnx", ...lists], check];
}

function rknnScript(parts, arch, names) {
  // A JSON string is a Python string too.
  const values = [parts.model, names.inputs, names.outputs].map((value) => JSON.stringify(value));
  return parts.format === "onnx"
    ? `rknn.config(target_platform=${JSON.stringify(arch)})\n` +
        `rknn.load_onnx(\n    model=${values[0]},\n    inputs=${values[1]},\n` +
        `    input_size_list=${JSON.stringify(names.sizes)},\n    outputs=${values[2]},\n)`
    : undefined;
}

export const TOOLS = [
  ["edgewise", "Edgewise"],
  ["hailo", "Hailo"],
  ["rdk", "RDK"],
  ["rockchip", "Rockchip"],
  ["ethos-u", "Ethos-U"],
];

/** What cuts the model so with one tool, and a remark on it. */
export function commandFor(tool, parts, cut) {
  const names = namesIn(cut);
  const usual = { hailo: "hailo8", rdk: "bayes-e", rockchip: "rk3588", "ethos-u": "ethos-u55" };
  const arch = parts.vendor === tool ? parts.arch : usual[tool];
  const shell = (...commands) => {
    const unzip = ["unzip", "-p", parts.archive, `source/model.${parts.format}`];
    const first = parts.archive ? [`${shellLine(unzip)} > ${shellWord(parts.model)}`] : [];
    return [...first, ...commands.map(shellLines)].join(" &&\n");
  };
  if (tool === "edgewise") return { text: shell([...parts.edgewise, ...ourCut(cut, names)]) };
  const remark = "It gives the vendor's tool your nodes as they are, with none of our rewrites.";
  if (tool === "hailo") {
    const parser = ["hailo", "parser", parts.format === "onnx" ? "onnx" : "tf", parts.model];
    return { text: shell([...parser, "--hw-arch", arch, ...cutFlags(names.vendors)]), remark };
  }
  if (tool === "rdk" && parts.format === "onnx") {
    return { text: shell(...rdkCommand(parts, arch, names)), remark };
  }
  const types = new Map(
    cut.model.nodes.flatMap((node) => node.outputs.map((p) => [p.name, p.type])),
  );
  const sizes = names.inputs.map((name) =>
    types
      .get(name)
      .match(/\[.*?\]/)?.[0]
      .match(/\d+/g),
  );
  const script = rknnScript(parts, arch, { ...names, sizes: sizes.map((own) => own?.map(Number)) });
  if (tool === "rockchip" && script) return { text: script, remark: `In Python. ${remark}` };
  const bundle = ["edgewise", "export", parts.model, "--target", arch, "--calib", "PICTURES"];
  return {
    text: shell([...bundle, "-o", "cut", ...ourCut(cut, names)], ["python3", "cut/compile.py"]),
    remark: "This vendor's tool cannot cut such a file, so Edgewise does. Add your preprocessing.",
  };
}
