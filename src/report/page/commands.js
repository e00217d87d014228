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

/** Of each tensor, with a blank for each size that is not known. */
function sizesOf(names, model) {
  const types = new Map(model.nodes.flatMap((node) => node.outputs.map((p) => [p.name, p.type])));
  return names.map((name) => {
    const axes = types.get(name)?.match(/\[(.*?)\]/)?.[1] ?? "?";
    return axes.split(",").map((size) => (/^\d*$/.test(size) ? size : "SIZE"));
  });
}

function rdkCommand(parts, arch, names, shapes) {
  const extract =
    "import json, sys, onnx.utils; onnx.utils.extract_model(sys.argv[1], sys.argv[2], *map(json.loads, sys.argv[3:]))";
  const lists = [names.inputs, names.outputs].map((list) => JSON.stringify(list));
  const check = arch.startsWith("nash")
    ? ["hb_compile", "--model", "cut.onnx", "--march", arch]
    : ["hb_mapper", "checker", "--model-type", "onnx", "--march", arch, "--model", "cut.onnx"];
  check.push(...shapes.flatMap(([name, sizes]) => ["--input-shape", name, sizes.join("x")]));
  return [["python3", "-c", extract, parts.model, "cut.onnx", ...lists], check];
}

function rknnScript(parts, arch, names, sizes) {
  // A JSON string is a Python string too.
  const values = [parts.model, names.inputs, names.outputs].map((value) => JSON.stringify(value));
  return parts.format === "onnx"
    ? `rknn.config(target_platform=${JSON.stringify(arch)})\n` +
        `rknn.load_onnx(\n    model=${values[0]},\n    inputs=${values[1]},\n` +
        `    input_size_list=[${sizes.map((own) => `[${own}]`)}],\n    outputs=${values[2]},\n)`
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
  const shell = (...commands) => commands.map(shellLines).join(" &&\n");
  if (tool === "edgewise") return { text: shell([...parts.edgewise, ...ourCut(cut, names)]) };

  const unzip = ["unzip", "-p", parts.file, `source/model.${parts.format}`];
  const unpack = `${shellLine(unzip)} > ${shellWord(parts.model)}`;
  const onSource = (...commands) => (parts.unpacks ? `${unpack} &&\n` : "") + shell(...commands);
  const sizes = sizesOf(names.inputs, cut.model);
  const statesShapes = parts.states_shapes || sizes.flat().includes("SIZE");
  const shapes = statesShapes ? names.inputs.map((name, index) => [name, sizes[index]]) : [];
  const remark = "It gives the vendor's tool your nodes as they are, with none of our rewrites.";
  if (tool === "hailo") {
    const parser = ["hailo", "parser", parts.format === "onnx" ? "onnx" : "tf", parts.model];
    const stated = shapes.map(([name, own]) => `${name}=[${own}]`);
    const flags = [...listFlag("--tensor-shapes", stated), ...cutFlags(names.vendors)];
    return { text: onSource([...parser, "--hw-arch", arch, ...flags]), remark };
  }
  if (tool === "rdk" && parts.format === "onnx") {
    return { text: onSource(...rdkCommand(parts, arch, names, shapes)), remark };
  }
  const script = rknnScript(parts, arch, names, sizes);
  if (tool === "rockchip" && script) {
    const first = parts.unpacks ? `, after \`${unpack}\`` : "";
    return { text: script, remark: `In Python${first}. ${remark}` };
  }
  const bundle = ["edgewise", "export", parts.file, "--target", arch, "--calib", "PICTURES"];
  return {
    text: shell([...bundle, "-o", "cut", ...ourCut(cut, names)], ["python3", "cut/compile.py"]),
    remark: "This vendor's tool cannot cut such a file, so Edgewise does. Add your preprocessing.",
  };
}
