import { byId, html } from "./dom.js";
import { plots } from "./plots.js";
import { diagnosticsText, images, summary, tables } from "./sections.js";
import { Studio } from "./studio.js";

function setUpTheme(changed) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = (dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").setAttribute("aria-pressed", dark);
    changed();
  };
  system.addEventListener("change", () => apply(system.matches));
  byId("theme").addEventListener("click", () => {
    apply(document.documentElement.dataset.theme !== "dark");
  });
  apply(system.matches);
}

export function start() {
  const data = JSON.parse(byId("data").textContent);
  document.title = `${data.title} · Edgewise`;
  byId("title").textContent = data.title;
  byId("subtitle").textContent = data.subtitle;
  byId("producer").textContent = `Written by ${data.producer}.`;
  byId("summary").append(...summary(data));

  const hasGraph = data.graph?.boxes.length > 0;
  byId("graph-section").hidden = !hasGraph;
  byId("cut-section").hidden = !hasGraph || !data.commands;
  const studio = hasGraph ? new Studio(data) : undefined;
  setUpTheme(() => studio?.view.repaint());

  const show = (name) =>
    studio?.model.byName.has(name) && studio.show(studio.model.byName.get(name));
  const parts = {
    plots: plots(data, show),
    images: images(data),
    tables: tables(data),
    diagnostics: diagnosticsText(data),
  };
  for (const [name, content] of Object.entries(parts)) {
    byId(`${name}-section`).append(html("div", { class: name }, content));
    byId(`${name}-section`).hidden = content.length === 0;
  }
  for (const heading of document.querySelectorAll("section:not([hidden]) > h2")) {
    byId("sections").append(html("a", { href: `#${heading.parentNode.id}` }, heading.textContent));
  }
}
