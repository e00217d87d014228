/** The page's graph, with the links that the views need. An item is a node or a block. */
export class GraphModel {
  constructor(data) {
    const { boxes, blocks, top, arrangements } = data.graph;
    this.nodes = boxes.map((box, id) => ({ ...box, id, readers: [], notes: [] }));
    this.byName = new Map();
    for (const node of this.nodes) {
      for (const source of node.from) this.nodes[source].readers.push(node.id);
      if (node.role === "node") this.byName.set(node.name, node);
    }
    this.items = [...this.nodes];
    const level = ({ items, arrangement }, extra) => {
      const members = items.map((id) => this.items[id]);
      const block = { members, arrangement: arrangements[arrangement], ...extra };
      for (const member of members) member.parent = block;
      block.leaves = members.flatMap((member) => member.leaves ?? [member]);
      return block;
    };
    for (const block of blocks) {
      this.items.push(level(block, { id: this.items.length, count: block.count, open: false }));
    }
    this.blocks = this.items.slice(this.nodes.length);
    this.top = level(top, { open: true, isTop: true });
    this.#addFigures(data);
  }

  #addFigures({ violations, diagnostics, layers, times }) {
    const named = (names) => names.map((name) => this.byName.get(name)).filter(Boolean);
    // A violation is also among the diagnostics, for all of its nodes at once.
    const codes = new Set(violations.map((violation) => violation.code));
    for (const note of [...violations, ...diagnostics.filter(({ code }) => !codes.has(code))]) {
      for (const node of named(note.nodes)) node.notes.push(note);
    }
    for (const layer of layers) {
      for (const node of named(layer.nodes)) node.layer = layer;
    }
    for (const time of times) {
      for (const node of named([time.node])) node.ms = (node.ms ?? 0) + time.ms;
    }
  }

  /** The ids of `nodes` and of all that they read, not going past those that `stops` at. */
  above(nodes, stops = () => false) {
    const seen = new Set(nodes.map((node) => node.id));
    for (const id of seen) {
      if (!stops(this.nodes[id])) for (const source of this.nodes[id].from) seen.add(source);
    }
    return seen;
  }

  /** Exact names first, then the others in running order. */
  search(text) {
    const wanted = text.trim().toLowerCase();
    if (!wanted) return [];
    const words = (node) => [node.name, node.op, ...node.outputs.map((port) => port.name)];
    const found = this.nodes.filter((node) =>
      words(node).some((word) => word.toLowerCase().includes(wanted)),
    );
    const isExact = (node) => Number(node.name.toLowerCase() === wanted);
    return found.sort((a, b) => isExact(b) - isExact(a));
  }
}

export function leavesOf(item) {
  return item.leaves ?? [item];
}

/** For a block, its operators, or where they are many the start that its nodes' names share. */
export function titleOf(item) {
  if (!item.members) return item.op;
  const ops = item.leaves.map((node) => node.op);
  return ops.length <= 3 ? ops.join(" · ") : `Block of ${ops.length} nodes`;
}

export function nameOf(item) {
  if (!item.members) return item.name;
  let shared = item.leaves[0].name;
  for (const { name } of item.leaves) {
    while (!name.startsWith(shared)) shared = shared.slice(0, -1);
  }
  return shared.replace(/[^/._]*$/, "").replace(/[/._]$/, "") || item.leaves[0].name;
}

export function severityOf(item) {
  const notes = leavesOf(item).flatMap((node) => node.notes);
  return ["error", "warning"].find((level) => notes.some((note) => note.severity === level));
}
