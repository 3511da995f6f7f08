// Builds elements. Strings only ever become text nodes, so nothing that a person says is read as markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#icon-${name}` }));

/** A button that is only a symbol. `title` is for the pointer, where the label is too long for that. */
export const iconButton = (label, symbol, onclick, title = label) =>
  html("button", { type: "button", class: "quiet round", "aria-label": label, title, onclick }, icon(symbol));

/** Have a screen reader say something that is not otherwise announced. */
export function announce(text) {
  byId("announcer").replaceChildren(html("p", {}, text));
}

/** Open a dialog, and give the value of the button that closed it: "" for Escape. */
export function answerTo(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}
