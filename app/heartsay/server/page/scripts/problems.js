// Says what went wrong with something that the person asked for, above whichever view they are in.

import { byId } from "./dom.js";

export function showProblem(text) {
  byId("problem-text").textContent = text;
  byId("problem").hidden = !text;
}

/** Do some work, and show its failure. */
export async function attempt(work) {
  showProblem("");
  try {
    await work();
  } catch (error) {
    showProblem(error.message);
  }
}

byId("problem-close").onclick = () => showProblem("");
