// The people and themes in memory, in a ring around the person. Each is a button that shows its memories.

import { html, svg } from "./dom.js";
import { capital, count } from "./words.js";

const SORTS = { people: "People and pets", places: "Places and names", themes: "Themes" };
const SORT_OF = { person: "people", pet: "people", role: "people", place: "places", name: "places", theme: "themes" };
// Each node needs about this many pixels of the width for its label. If there are more, all are listed under the ring.
const WIDTH_PER_NODE = 36;
const HEIGHT = 360;
const LONGEST_LABEL = 13;
const YOU = "you";

const sortOf = (node) => SORT_OF[node.kind] ?? "places";
const shortened = (name) => (name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name);

/** Each node is followed by those that it shares a memory with, so that few lines cross. */
function inRingOrder(nodes, edges) {
  const left = new Map(nodes.map((node) => [node.id, node]));
  const visit = (id) => {
    const node = left.get(id);
    if (!left.delete(id)) return [];
    const joined = edges.filter(({ source, target }) => source === id || target === id);
    return [node, ...joined.flatMap(({ source, target }) => visit(source === id ? target : source))];
  };
  return nodes.flatMap((node) => visit(node.id));
}

function button(node, [x, y], onChoose) {
  const radius = Math.min(22, 6 + 5 * Math.sqrt(node.facts.length));
  const name = `${capital(node.name)}${node.role ? `, your ${node.role}` : ""}`;
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onChoose(node);
  };
  const label = `${name}: ${count(node.facts.length, "memory", "memories")}`;
  return svg(
    "g",
    {
      role: "button",
      tabindex: 0,
      "aria-label": label,
      "data-sort": sortOf(node),
      onclick: () => onChoose(node),
      onkeydown,
    },
    svg("circle", { cx: `${x}%`, cy: y, r: radius }),
    svg(
      "text",
      { x: `${x}%`, y: y < HEIGHT / 2 - 1 ? y - radius - 5 : y + radius + 14 },
      shortened(capital(node.name)),
    ),
  );
}

/** Every node by its sort and then its name, with a field that narrows them. */
function index(nodes, onChoose) {
  const groups = html("div", { class: "stack" });
  const group = ([sort, title], found) => {
    const own = found.filter((node) => sortOf(node) === sort).sort((a, b) => a.name.localeCompare(b.name));
    const buttons = own.map((node) =>
      html("button", { onclick: () => onChoose(node) }, `${capital(node.name)} (${node.facts.length})`),
    );
    return own.length ? [html("h3", {}, title), html("div", { class: "row" }, buttons)] : [];
  };
  const show = () => {
    const found = nodes.filter((node) => node.name.toLowerCase().includes(field.value.trim().toLowerCase()));
    groups.replaceChildren(...Object.entries(SORTS).flatMap((sort) => group(sort, found)));
  };
  const field = html("input", {
    type: "search",
    "aria-label": "Find a name",
    placeholder: "Find a name",
    oninput: show,
  });
  const body = html("div", { class: "stack" }, html("div", { class: "field" }, field), groups);
  return html("details", { ontoggle: show }, html("summary", {}, `All ${nodes.length}, by name`), body);
}

export function showGraph(target, { nodes, edges }, onChoose) {
  const others = nodes.filter((node) => node.id !== YOU).sort((a, b) => b.facts.length - a.facts.length);
  if (!others.length) {
    return target.replaceChildren(html("p", { class: "empty" }, "The people and themes you mention will appear here."));
  }
  const room = Math.max(6, Math.floor(target.clientWidth / WIDTH_PER_NODE));
  const ring = inRingOrder(others.slice(0, room), edges);
  const places = new Map([[YOU, [50, HEIGHT / 2]]]);
  ring.forEach((node, index) => {
    const angle = (2 * Math.PI * index) / ring.length - Math.PI / 2;
    const reach = ring.length > 7 && index % 2 ? 0.72 : 1;
    places.set(node.id, [50 + 39 * reach * Math.cos(angle), HEIGHT / 2 + (HEIGHT / 2 - 42) * reach * Math.sin(angle)]);
  });
  const line = ({ source, target, facts }) => {
    const [[x1, y1], [x2, y2]] = [places.get(source), places.get(target)];
    return svg("line", { x1: `${x1}%`, y1, x2: `${x2}%`, y2, "stroke-width": Math.min(3, Math.sqrt(facts.length)) });
  };
  const drawing = svg(
    "svg",
    {
      class: "chart graph",
      height: HEIGHT,
      role: "group",
      "aria-label": "People and themes, joined where a memory names both",
    },
    edges.filter(({ source, target }) => places.has(source) && places.has(target)).map(line),
    svg(
      "g",
      { class: "you", "aria-hidden": "true" },
      svg("circle", { cx: "50%", cy: HEIGHT / 2, r: 27 }),
      svg("text", { x: "50%", y: HEIGHT / 2 + 4 }, "You"),
    ),
    ring.map((node) => button(node, places.get(node.id), onChoose)),
  );
  const sorts = Object.keys(SORTS).filter((sort) => ring.some((node) => sortOf(node) === sort));
  const key = sorts.map((sort) => html("li", { class: "feeling", "data-sort": sort }, SORTS[sort]));
  target.replaceChildren(drawing, html("ul", { class: "row legend", "aria-label": "Colours" }, key));
  if (others.length > room) target.append(index(others, onChoose));
}
