import { shellLine } from "./commands.js";
import { copyable, html, prose, table } from "./dom.js";

function answerCard(question, { tone, headline, details }) {
  const lines = details.map((detail) => html("li", {}, prose(detail)));
  const content = [html("h2", {}, question), html("p", { class: "headline" }, headline)];
  return html("div", { class: `card answer ${tone}` }, content, html("ul", {}, lines));
}

export function summary({ fit, accuracy, steps }) {
  const step = ({ text, command }) =>
    html("li", {}, prose(text), command.length > 0 && copyable(shellLine(command)));
  return [
    answerCard("Does it fit?", fit),
    answerCard("What accuracy is lost?", accuracy),
    html(
      "div",
      { class: "card steps" },
      html("h2", {}, "What next?"),
      html("ol", {}, steps.map(step)),
    ),
  ];
}

export function images({ images: pairs }) {
  return pairs.map((pair) => {
    const side = (title, { address, caption }) =>
      html(
        "figure",
        {},
        html("img", { src: address, alt: `${pair.name}, ${title}: ${caption}` }),
        html("figcaption", {}, html("b", {}, title), ` ${caption}`),
      );
    const sides = [side("float", pair.float), side("int8", pair.quantized)];
    return html("div", { class: "card pair" }, html("h3", {}, pair.name), sides);
  });
}

export function tables(data) {
  const card = ({ title, rows }) =>
    html("div", { class: "card scrolls", tabindex: 0 }, html("h3", {}, title), table(rows));
  return data.tables.filter(({ rows }) => rows.length > 1).map(card);
}

/** As the terminal has them, but with every node. */
export function diagnosticsText({ diagnostics }) {
  const lines = diagnostics.flatMap(({ severity, code, message, nodes, help }) => [
    `${severity}[${code}]: ${message}`,
    nodes.length > 0 && `  ${nodes.length > 1 ? "nodes" : "node"}: ${nodes.join(", ")}`,
    help && `  help: ${help}`,
  ]);
  return [copyable(lines.filter(Boolean).join("\n") || "None.")];
}
