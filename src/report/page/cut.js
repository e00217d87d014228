import { leavesOf } from "./model.js";

/** The start and end nodes that the reader has picked. It follows the rules of `parse`. */
export class Cut {
  constructor(model, { starts, ends }) {
    this.model = model;
    this.proposed = { starts, ends };
    this.reset();
  }

  reset() {
    const nodes = (ids) => new Set(ids.map((id) => this.model.nodes[id]));
    this.starts = nodes(this.proposed.starts);
    this.ends = nodes(this.proposed.ends);
    this.#update();
  }

  get isProposed() {
    const isSame = (side) =>
      this[side].size === this.proposed[side].length &&
      this.proposed[side].every((id) => this[side].has(this.model.nodes[id]));
    return isSame("starts") && isSame("ends");
  }

  /** A block stands for its first node at a start, and for its last at an end. */
  static nodeOf(side, item) {
    return leavesOf(item).at(side === "starts" ? 0 : -1);
  }

  holds(side, item) {
    return leavesOf(item).some((node) => this[side].has(node));
  }

  isOutside(item) {
    return item.role !== "input" && leavesOf(item).every((node) => !this.#inside.has(node.id));
  }

  /** Why the node cannot be picked, if it cannot. */
  objection(side, node) {
    if (this[side].has(node)) return undefined;
    if (node.role !== "node") {
      return `This is the model's ${node.role}, not a node. With no picks the network reaches it.`;
    }
    if (node.interpreted) return "Shapes here depend on the data, so it can run only on the host.";
    const starts = side === "starts" ? [...this.starts, node] : [...this.starts];
    const lead = this.#leadOf(starts);
    const early = (side === "ends" ? [node] : [...this.ends]).find((end) => lead.has(end.id));
    if (!early) return undefined;
    return side === "ends"
      ? "An end must come after every start, and a start reads this node's result."
      : `A start must come before every end, and this one reads the end \`${early.name}\`.`;
  }

  /** Gives the objection instead, if there is one. */
  toggle(side, node) {
    const objection = this.objection(side, node);
    if (objection) return objection;
    if (!this[side].delete(node)) this[side].add(node);
    this.#update();
    return undefined;
  }

  /** What is doubtful about picks that can each be made. */
  doubts() {
    const { model, starts, ends } = this;
    const list = (ids) => {
      const names = ids.map((id) => `\`${model.nodes[id].name}\``);
      return names.slice(0, 3).join(", ") + (ids.length > 3 ? ` and ${ids.length - 3} more` : "");
    };
    const outputs = model.nodes.filter(
      (node) => node.role === "output" && node.device !== "dropped",
    );
    const tail = model.above(outputs, (node) => this.#inside.has(node.id));
    const isLoose = (id) => this.#inside.has(id) && !ends.has(model.nodes[id]);
    const loose = ends.size > 0 ? [...tail].filter(isLoose) : [];
    const hasConv = (id) => !this.#inside.has(id) && /conv/i.test(model.nodes[id].op);
    const lead = this.#leadOf([...starts]);
    const bypasses = (id) =>
      !starts.has(model.nodes[id]) && model.nodes[id].from.some((source) => lead.has(source));
    const isRefused = (id) => model.nodes[id].notes.some((note) => note.severity === "error");
    const isStart = (node) => ends.size > 0 && !this.#inside.has(node.id);
    return [
      [loose, "The tail also reads %. Edgewise passes that on; a vendor's parser would lose it."],
      [[...this.#inside].filter(bypasses), "% reads from before the start, so pick it as a start."],
      [[...starts].filter(isStart).map((node) => node.id), "No end comes after the start %."],
      [[...tail].filter(hasConv), "% would run on the host, in float."],
      [[...this.#inside].filter(isRefused), "The network still holds %, with an error."],
    ]
      .filter(([ids]) => ids.length > 0)
      .map(([ids, text]) => text.replace("%", () => list(ids)));
  }

  #inside = new Set();

  #leadOf(starts) {
    const { model } = this;
    return model.above(starts.flatMap((node) => node.from).map((id) => model.nodes[id]));
  }

  #update() {
    const { model, ends } = this;
    const lead = this.#leadOf([...this.starts]);
    const ids = ends.size > 0 ? [...model.above([...ends])] : model.nodes.map((node) => node.id);
    this.#inside = new Set(ids.filter((id) => !lead.has(id) && model.nodes[id].role !== "input"));
  }
}
