import { Cut } from "./cut.js";
import { button, byId, counted, html, prose } from "./dom.js";
import { leavesOf, nameOf, titleOf } from "./model.js";

const REASONS = {
  rewritten: "after an exact rewrite",
  limit: "because it breaks a limit of the chip",
  asked: "as you asked",
  "fewer-crossings": "to save a transfer",
  preprocessing: "as preprocessing",
  tail: "in the tail",
};

function facts(title, entries) {
  const rows = entries.filter(([, value]) => value);
  if (rows.length === 0) return undefined;
  const pairs = rows.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
  return [title && html("h4", {}, title), html("dl", {}, pairs)];
}

function ports(title, list) {
  const item = ({ name, type, constant }) =>
    html(
      "li",
      {},
      html("b", {}, type || "unknown shape"),
      constant && " constant",
      html("br"),
      name,
    );
  return list.length > 0 && [html("h4", {}, title), html("ul", { class: "ports" }, list.map(item))];
}

function attributeText(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > 160 ? `${text.slice(0, 160)}…` : text;
}

function pickButtons(item, studio) {
  const { cut } = studio.state;
  return [
    ["starts", "Start here", "Remove start"],
    ["ends", "End here", "Remove end"],
  ].map(([side, add, remove]) => {
    const node = Cut.nodeOf(side, item);
    return button(cut[side].has(node) ? remove : add, () => studio.pick(side, node));
  });
}

function overview(item, { data }) {
  const nodes = leavesOf(item);
  const { device, reason, repeat, precision, layer } = nodes.at(-1);
  const place = { npu: data.network_device, host: "host", dropped: "nothing: it is dropped" }[
    device
  ];
  const ms = nodes.reduce((sum, node) => sum + (node.ms ?? 0), 0);
  const range = (ends) => ends.map((end) => Number(end).toPrecision(3)).join(" to ");
  return facts("", [
    ["runs on", place && [place, REASONS[reason]].filter(Boolean).join(", ")],
    ["runs", repeat > 1 && `${repeat} times, once for each item`],
    ["precision", precision],
    ["SQNR", layer && `${layer.snr_db.toFixed(1)} dB`],
    ["values", layer && range(layer.seen)],
    ["quantized range", layer && range(layer.held)],
    ["latency", ms && `${ms.toFixed(3)} ms`],
    ["occurs", item.count && counted(item.count, "time")],
  ]);
}

/** Shows all that is known of the selected item. `objection` is why a pick has just failed. */
export function inspect(studio, objection) {
  const { selected: item } = studio.state;
  const panel = byId("inspector");
  const hadFocus = panel.contains(document.activeElement);
  const links = (title, items) => {
    const link = (own) =>
      html(
        "li",
        {},
        button(nameOf(own), () => studio.show(own), { class: "link" }),
      );
    return items.length > 0 && [html("h4", {}, title), html("ul", {}, items.map(link))];
  };
  if (!item) {
    const flagged = studio.model.nodes.filter((node) =>
      node.notes.some((n) => n.severity !== "note"),
    );
    const size = counted(studio.model.byName.size, "node");
    const hint = html("p", { class: "muted" }, "Click one for its shapes, attributes and verdict.");
    const content = [html("h3", {}, size), hint, links("Look at", flagged.slice(0, 30))];
    panel.replaceChildren(html("div", {}, content, links("Ends at", [...studio.state.cut.ends])));
    return;
  }
  const note = ({ severity, message, help }) =>
    html("div", { class: `note ${severity}` }, prose(message), help && html("p", {}, prose(help)));
  const fused = (item.fused ?? [])
    .filter((id) => id !== item.id)
    .map((id) => studio.model.nodes[id]);
  const attributes = Object.entries(item.attributes ?? {});
  const fold = item.members && button(item.open ? "Fold" : "Unfold", () => studio.toggle(item));
  const content = [
    html("h3", {}, titleOf(item)),
    html("p", { id: "selected-name" }, html("code", {}, nameOf(item))),
    html("div", { class: "actions" }, studio.data.commands && pickButtons(item, studio), fold),
    objection && note({ severity: "error", message: objection }),
    leavesOf(item).flatMap((node) => node.notes.map(note)),
    overview(item, studio),
    ports("Inputs", item.inputs ?? item.leaves[0].inputs.filter((port) => !port.constant)),
    ports("Outputs", leavesOf(item).at(-1).outputs),
    facts(
      "Attributes",
      attributes.map(([name, value]) => [name, attributeText(value)]),
    ),
    item.becomes?.length > 0 && [html("h4", {}, "Becomes"), html("p", {}, item.becomes.join(", "))],
    links("Fused with", fused),
    links("Contains", item.members ?? []),
  ];
  panel.replaceChildren(html("div", {}, content));
  if (hadFocus) byId("stage").focus({ preventScroll: true });
}
