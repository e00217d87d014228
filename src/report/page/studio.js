import { colourings } from "./colours.js";
import { Cut } from "./cut.js";
import { CutPanel } from "./cut_panel.js";
import { byId, choices, html } from "./dom.js";
import { GraphView } from "./graph_view.js";
import { inspect } from "./inspector.js";
import { GraphModel, leavesOf, severityOf } from "./model.js";

/** The graph with its toolbar, keys, inspector and cut. It owns the state that they show. */
export class Studio {
  #clickMode = "inspect";
  #found = [];

  constructor(data) {
    this.data = data;
    this.model = new GraphModel(data);
    const cut = new Cut(this.model, data.graph);
    this.state = { cut, matches: new Set(), colouring: colourings(data).placement };
    this.view = new GraphView(this.model, this.state, (item, target) => this.#tap(item, target));
    this.panel = data.commands && new CutPanel(cut, data.commands, this);
    this.#setUpColours();
    this.#setUpToolbar();
    byId("stage").addEventListener("keydown", (event) => this.#press(event));
    this.#showWhatMatters();
    this.refresh();
  }

  refresh(objection) {
    this.view.repaint();
    this.panel?.update(objection);
    inspect(this, objection);
  }

  select(item) {
    this.state.selected = item;
    if (item) this.view.reveal(item);
    this.refresh();
  }

  /** From anywhere on the page. */
  show(item) {
    this.select(item);
    byId("stage").scrollIntoView({ block: "nearest" });
  }

  toggle(block) {
    block.open = !block.open;
    this.state.selected = block;
    this.view.rearrange(block);
    this.refresh();
  }

  pick(side, item) {
    this.refresh(this.state.cut.toggle(side, Cut.nodeOf(side, item)));
  }

  resetCut() {
    this.state.cut.reset();
    this.refresh();
  }

  #showWhatMatters() {
    const { model, view, state } = this;
    const worst = ["error", "warning"].map((level) =>
      model.nodes.find((n) => severityOf(n) === level),
    );
    state.selected = worst[0] ?? worst[1];
    const focus = state.selected ? [state.selected] : [...state.cut.ends];
    const fits = view.scene.height * 0.6 < view.viewport.height;
    view.frame(fits ? model.top.members : focus.length > 0 ? focus : [model.nodes[0]], 0.6);
    if (focus.length === 0 && !fits) view.viewport.pan(0, 60 - view.viewport.height / 2);
  }

  #setUpColours() {
    const { model, state } = this;
    const all = Object.entries(colourings(this.data)).filter(([, { hue }]) =>
      model.nodes.some(hue),
    );
    const choose = (name) => {
      state.colouring = Object.fromEntries(all)[name] ?? state.colouring;
      const used = new Set(model.nodes.map(state.colouring.hue));
      const entries = state.colouring.legend.filter(([hue]) => used.has(hue));
      byId("legend").replaceChildren(
        ...entries.map(([hue, text]) => html("li", { class: hue }, text)),
      );
      this.view.repaint();
    };
    choices(
      byId("colouring"),
      all.map(([name]) => [name, name]),
      all[0]?.[0],
      choose,
    );
    byId("colouring").hidden = all.length < 2;
    choose(all[0]?.[0]);
  }

  #setUpToolbar() {
    const { model, view, state } = this;
    const modes = Object.entries({
      inspect: "inspects",
      starts: "picks a start",
      ends: "picks an end",
    });
    choices(byId("click-mode"), modes, this.#clickMode, (mode) => {
      this.#clickMode = mode;
    });
    byId("click-mode").hidden = !this.panel;
    const onClick = (id, action) => byId(id).addEventListener("click", action);
    onClick("zoom-in", () => view.viewport.scale(1.4));
    onClick("zoom-out", () => view.viewport.scale(1 / 1.4));
    onClick("zoom-fit", () => view.frame(model.top.members));
    const fold = byId("fold");
    let allOpen = false;
    const label = () => fold.replaceChildren(allOpen ? "Fold all" : "Unfold all");
    fold.hidden = model.blocks.length === 0;
    onClick("fold", () => {
      const middle = (view.viewport.height / 2 - view.viewport.y) / view.viewport.zoom;
      const anchor = view.scene.boxes.find((box) => box.y > middle && box.item.parent.isTop);
      allOpen = !allOpen;
      for (const block of model.blocks) block.open = allOpen;
      label();
      view.rearrange(anchor?.item ?? model.top.members.at(-1));
      this.refresh();
    });

    const search = byId("search");
    search.addEventListener("input", () => {
      this.#found = model.search(search.value);
      state.matches = new Set(this.#found);
      this.#goToMatch(0);
    });
    search.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter")
        this.#goToMatch(this.#found.indexOf(state.selected) + (shiftKey ? -1 : 1));
      if (key === "ArrowDown") byId("stage").focus();
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === search) return;
      event.preventDefault();
      search.select();
      search.focus();
    });
  }

  #goToMatch(position) {
    const count = this.#found.length;
    const index = (position + count) % count;
    const none = byId("search").value.trim() ? "none" : "";
    byId("matches").value = count > 0 ? `${index + 1} of ${count}` : none;
    this.select(this.#found[index]);
  }

  #tap(item, target) {
    const isSecond = item === this.state.selected && !item?.open && this.#clickMode === "inspect";
    this.state.selected = item;
    if (item?.members && (isSecond || target.matches(".toggle"))) this.toggle(item);
    else if (item && this.#clickMode !== "inspect") this.pick(this.#clickMode, item);
    else this.refresh();
  }

  /** The box that an arrow key leads to. */
  #neighbour(key) {
    const { model, view, state } = this;
    if (!state.selected) {
      return (view.scene.boxes.find((box) => view.viewport.shows(box)) ?? view.scene.boxes[0]).item;
    }
    const own = view.boxOf(state.selected);
    const nodes = leavesOf(own.item);
    const linked = { ArrowUp: nodes[0].from, ArrowDown: nodes.at(-1).readers }[key];
    const side = key === "ArrowLeft" ? -1 : 1;
    const boxes = linked
      ? linked.map((id) => view.boxOf(model.nodes[id]))
      : view.scene.boxes.filter((box) => !box.item.open && (box.x - own.x) * side > own.width / 2);
    const distance = (box) => Math.hypot(box.x - own.x, 3 * (box.y - own.y));
    return boxes.sort((a, b) => distance(a) - distance(b))[0]?.item ?? own.item;
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { selected } = this.state;
    const block = selected?.members ? selected : selected?.parent;
    const pick = (side) => () => selected && this.panel && this.pick(side, selected);
    const actions = {
      enter: () => block && !block.isTop && this.toggle(block),
      s: pick("starts"),
      e: pick("ends"),
      "+": () => this.view.viewport.scale(1.4),
      "=": () => this.view.viewport.scale(1.4),
      "-": () => this.view.viewport.scale(1 / 1.4),
      escape: () => byId("stage").blur(),
    };
    const walk = event.key.startsWith("Arrow") && (() => this.select(this.#neighbour(event.key)));
    const action = walk || actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
