import { hueOf } from "./colours.js";
import { byId, svg } from "./dom.js";
import { layOut } from "./layout.js";
import { Minimap } from "./minimap.js";
import { leavesOf, nameOf, severityOf, titleOf } from "./model.js";
import { Viewport } from "./viewport.js";

const READABLE_ZOOM = 0.4;

function clipped(text, length) {
  return text.length > length ? `…${text.slice(1 - length)}` : text;
}

/** Draws only what is in view, so that a large graph moves as smoothly as a small one. */
export class GraphView {
  #drawn = new Map();
  #layers = { frames: svg("g"), edges: svg("g"), boxes: svg("g") };

  /** `state` has the `colouring`, the `cut`, the `selected` item and the set of `matches`. */
  constructor(model, state, tap) {
    this.model = model;
    this.state = state;
    byId("world").append(...Object.values(this.#layers));
    this.viewport = new Viewport(
      byId("stage"),
      () => this.#draw(),
      (target) => tap(model.items[target.closest("[data-item]")?.dataset.item], target),
    );
    this.minimap = new Minimap(byId("minimap"), this.viewport);
    this.rearrange();
  }

  /** After blocks have been opened or folded. `anchor` stays where it is on the screen. */
  rearrange(anchor) {
    const before = anchor && this.boxOf(anchor);
    this.scene = layOut(this.model.top);
    this.boxes = new Map(this.scene.boxes.map((box) => [box.item, box]));
    if (before) {
      const after = this.boxOf(anchor);
      const dx = before.x + before.width / 2 - after.x - after.width / 2;
      this.viewport.pan(dx * this.viewport.zoom, (before.y - after.y) * this.viewport.zoom);
    }
    this.repaint();
  }

  /** After the state has changed. */
  repaint() {
    for (const element of this.#drawn.values()) element.remove();
    this.#drawn.clear();
    this.minimap.paint(this.scene, ({ item }) => {
      if (this.#isFound(item)) return ["ink", true];
      const severity = severityOf(item);
      if (severity) return [severity === "error" ? "red" : "amber", true];
      return [hueOf(item, this.state.colouring), false];
    });
    this.#draw();
  }

  /** Its own, or that of the folded block that hides it. */
  boxOf(item) {
    return this.boxes.get(item) ?? this.boxOf(item.parent);
  }

  reveal(item) {
    if (!this.boxes.has(item)) {
      for (let block = item.parent; block; block = block.parent) block.open = true;
      this.rearrange();
    }
    const box = this.boxOf(item);
    const { viewport } = this;
    if (viewport.zoom >= READABLE_ZOOM && viewport.shows(box)) return;
    const zoom = viewport.zoom < READABLE_ZOOM ? 1 : viewport.zoom;
    viewport.centre(box.x + box.width / 2, box.y + Math.min(box.height / 2, 100), zoom);
  }

  /** Brings them all into view, unless that needs less than `least` zoom. */
  frame(items, least = 0) {
    const { viewport } = this;
    const boxes = items.map((item) => this.boxOf(item));
    const span = (from, size) => [
      boxes.reduce((low, box) => Math.min(low, box[from]), Infinity),
      boxes.reduce((high, box) => Math.max(high, box[from] + box[size]), -Infinity),
    ];
    const [[left, right], [top, bottom]] = [span("x", "width"), span("y", "height")];
    const fitting = [
      (viewport.width - 190) / (right - left),
      (viewport.height - 90) / (bottom - top),
    ];
    const zoom = Math.max(Math.min(1, ...fitting), least, 0.002);
    const shown = Math.min(bottom - top, (viewport.height - 90) / zoom);
    const last = boxes.reduce((a, b) => (b.y > a.y ? b : a));
    const x = zoom > fitting[0] ? last.x + last.width / 2 : (left + right) / 2;
    viewport.centre(x, bottom - shown / 2, zoom);
  }

  #isFound(item) {
    const { matches } = this.state;
    return matches.size > 0 && leavesOf(item).some((node) => matches.has(node));
  }

  #draw() {
    const { x, y, zoom, height } = this.viewport;
    const [top, bottom] = [-y / zoom - 50, (height - y) / zoom + 50];
    const inView = new Set([
      ...this.scene.edges.filter((edge) => edge.bottom > top && edge.top < bottom),
      ...this.scene.boxes.filter((box) => box.y + box.height > top && box.y < bottom),
    ]);
    const isFar = zoom < READABLE_ZOOM;
    for (const [part, element] of this.#drawn) {
      if (inView.has(part) && isFar === this.isFar) continue;
      element.remove();
      this.#drawn.delete(part);
    }
    this.isFar = isFar;
    for (const part of inView) {
      if (this.#drawn.has(part)) continue;
      const element = part.path ? this.#edge(part) : this.#box(part);
      const { edges, frames, boxes } = this.#layers;
      (part.path ? edges : part.item.open ? frames : boxes).append(element);
      this.#drawn.set(part, element);
    }
    byId("world").setAttribute("transform", `translate(${x} ${y}) scale(${zoom})`);
    this.minimap.draw();
  }

  #edge({ path, from, to }) {
    const { selected } = this.state;
    const isLit = selected && (from === selected || to === selected);
    return svg("path", { class: isLit ? "edge lit" : "edge", d: path });
  }

  #box({ item, x, y, width, height }) {
    const { colouring, selected, cut } = this.state;
    const classes = [
      item.open ? "frame" : `box ${hueOf(item, colouring)} ${item.role ?? "block"}`,
      item === selected && "selected",
      !item.open && this.#isFound(item) && "found",
      !item.open && cut.isOutside(item) && "outside",
    ];
    const attributes = { class: classes.filter(Boolean).join(" "), "data-item": item.id };
    const rx = item.role === "input" || item.role === "output" ? height / 2 : 7;
    const outline = svg("rect", { x, y, width, height, rx });
    if (this.isFar) return svg("g", attributes, outline);
    const text = (dx, dy, kind, words) => svg("text", { x: x + dx, y: y + dy, class: kind }, words);
    const toggle = item.members && [
      svg("rect", { class: "toggle", x: x + width - 26, y: y + 4, width: 22, height: 20, rx: 5 }),
      text(width - 15, 19, "sign", item.open ? "−" : "+"),
    ];
    if (item.open) {
      const name = clipped(nameOf(item), Math.floor(width / 13) - 3);
      return svg("g", attributes, outline, text(10, 18, "name", name), toggle);
    }
    const shape = (leavesOf(item).at(-1).outputs[0] ?? item.inputs[0])?.type.match(/\[.*?\]/)?.[0];
    const severity = severityOf(item);
    return svg(
      "g",
      attributes,
      svg("title", {}, `${nameOf(item)}\n${shape ?? ""}`),
      item.members && svg("rect", { class: "under", x: x + 3, y: y + 3, width, height, rx }),
      outline,
      text(rx / 2 + 6, 19, "op", clipped(titleOf(item), item.members ? 22 : 24)),
      text(rx / 2 + 6, 36, "name", clipped(nameOf(item), 26 - Math.floor(rx / 7))),
      shape && text(width / 2 + 7, height + 13, "shape", shape.slice(1, -1).replaceAll(",", "×")),
      toggle,
      item.repeat > 1 && text(width - 18, 19, "sign", `×${item.repeat}`),
      severity && svg("circle", { class: severity, cx: x + width - 2, cy: y + 2, r: 9 }),
      severity && text(width - 2, 6.5, "mark", "!"),
      this.#tag(cut.holds("starts", item) && "start", x + 8, y - 9),
      this.#tag(cut.holds("ends", item) && "end", x + 8, y + height - 6),
    );
  }

  #tag(label, x, y) {
    if (!label) return undefined;
    const pill = svg("rect", { x, y, width: 46, height: 16, rx: 8 });
    return svg("g", { class: "tag" }, pill, svg("text", { x: x + 23, y: y + 12 }, label));
  }
}
