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
export function listFlag(flag, names) {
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

export function cutFlags({ starts, ends }) {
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

/** By name, each vendor's `title`, usual `arch`, and `cut` command if its tool can cut the file. */
export const VENDORS = new Map();

export function tools() {
  return [["edgewise", "Edgewise"], ...[...VENDORS].map(([name, { title }]) => [name, title])];
}

/** What cuts the model so with one tool, and a remark on it. */
export function commandFor(tool, parts, cut) {
  const names = namesIn(cut);
  const shell = (...commands) => commands.map(shellLines).join(" &&\n");
  if (tool === "edgewise") return { text: shell([...parts.edgewise, ...ourCut(cut, names)]) };

  const vendor = VENDORS.get(tool);
  const arch = parts.vendor === tool ? parts.arch : vendor.arch;
  const sizes = sizesOf(names.inputs, cut.model);
  const statesShapes = parts.states_shapes || sizes.flat().includes("SIZE");
  const shapes = statesShapes ? names.inputs.map((name, index) => [name, sizes[index]]) : [];
  const { commands, python } = vendor.cut?.({ ...parts, arch, names, sizes, shapes }) ?? {};
  const unzip = ["unzip", "-p", parts.file, `source/model.${parts.format}`];
  const unpack = parts.unpacks ? `${shellLine(unzip)} > ${shellWord(parts.model)}` : "";
  const remark = "It gives the vendor's tool your nodes as they are, with none of our rewrites.";
  if (commands) return { text: (unpack && `${unpack} &&\n`) + shell(...commands), remark };
  if (python) {
    return { text: python, remark: `In Python${unpack && `, after \`${unpack}\``}. ${remark}` };
  }
  const bundle = ["edgewise", "export", parts.file, "--target", arch, "--calib", "IMAGES"];
  return {
    text: shell([...bundle, "-o", "cut", ...ourCut(cut, names)], ["python3", "cut/compile.py"]),
    remark: "This vendor's tool cannot cut such a file, so Edgewise does. Add your preprocessing.",
  };
}
