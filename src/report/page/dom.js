// Strings only ever become text nodes and attribute values, so no name can become markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS(byId("canvas").namespaceURI, tag);
  return filled(element, attributes, children);
}

export function byId(id) {
  return document.getElementById(id);
}

export function button(label, click, attributes = {}) {
  return html("button", { type: "button", click, ...attributes }, label);
}

export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Fills a fieldset with one radio button for each `[value, label]`. */
export function choices(fieldset, options, chosen, choose) {
  for (const [value, label] of options) {
    const checked = value === chosen && "";
    const change = () => choose(value);
    const input = html("input", { type: "radio", name: fieldset.id, value, checked, change });
    fieldset.append(html("label", {}, input, html("span", {}, label)));
  }
}

/** Text with a button that copies it. No line breaks inside a flag. */
export function copyable(text) {
  const parts = text.split(/((?<!\S)--?[a-z][\w-]*)/);
  const kept = parts.map((part, index) => (index % 2 ? html("span", {}, part) : part));
  const block = html("pre", { tabindex: 0 }, kept);
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(block);
      copy.textContent = "Press Ctrl-C";
    }
    setTimeout(() => copy.replaceChildren("Copy"), 1500);
  });
  return html("div", { class: "copyable" }, block, copy);
}

/** A message whose `quoted parts` are set as code. */
export function prose(text) {
  const sentence = text.startsWith("`") ? text : text.charAt(0).toUpperCase() + text.slice(1);
  return sentence.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

export function table(rows) {
  const [heading, ...rest] = rows;
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const body = rest.map((cells) => row("td", cells));
  return html("table", {}, html("thead", {}, row("th", heading)), html("tbody", {}, body));
}
