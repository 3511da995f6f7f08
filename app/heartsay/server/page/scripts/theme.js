// Light or dark: the system's, unless the person has chosen one.

import { byId } from "./dom.js";
import { keep, recall } from "./stored.js";

const KEY = "heartsay-theme";

export function followTheme() {
  const [select, { dataset }] = [byId("theme"), document.documentElement];
  dataset.theme = select.value = recall(KEY) ?? "";
  select.onchange = () => {
    keep(KEY, select.value || null, true);
    dataset.theme = select.value;
  };
}
