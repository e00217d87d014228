import { commandFor, tools } from "./commands.js";
import { button, byId, choices, copyable, html, prose } from "./dom.js";

/** Lists the picks, what is wrong with them, and the command that makes them. */
export class CutPanel {
  tool = "edgewise";

  /** `studio` can `show` a node, `pick` it, and `resetCut`. */
  constructor(cut, parts, studio) {
    Object.assign(this, { cut, parts, studio });
    choices(byId("tool"), tools(), this.tool, (tool) => {
      this.tool = tool;
      this.update();
    });
    byId("reset-cut").addEventListener("click", () => studio.resetCut());
  }

  update(objection) {
    const { cut, studio } = this;
    const chip = (side, node) =>
      html(
        "li",
        { class: "chip" },
        button(node.name, () => studio.show(node)),
        button("×", () => studio.pick(side, node), { "aria-label": `Remove ${node.name}` }),
      );
    const list = (side, title, none) => {
      const chips = [...cut[side]].map((node) => chip(side, node));
      const content = chips.length > 0 ? chips : html("li", { class: "muted" }, none);
      return [html("h3", {}, title), html("ul", { id: side, class: "chips" }, content)];
    };
    byId("picks").replaceChildren(
      ...list("starts", "Starts at", "the model's inputs"),
      ...list("ends", "Ends at", "the model's outputs"),
    );
    const problem = (kind) => (text) => html("li", { class: `note ${kind}` }, prose(text));
    byId("cut-problems").replaceChildren(
      ...[objection].filter(Boolean).map(problem("error")),
      ...(cut.isProposed ? [] : cut.doubts()).map(problem("warning")),
    );
    byId("reset-cut").hidden = cut.isProposed;
    const { text, remark } = commandFor(this.tool, this.parts, cut);
    byId("command").replaceChildren(
      copyable(text),
      html("p", { class: "muted" }, prose(remark ?? "")),
    );
  }
}
