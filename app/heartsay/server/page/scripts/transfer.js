// Taking a memory away as a file, and bringing one in.

import { download, own, request } from "./api.js";
import { byId } from "./dom.js";
import { attempt } from "./problems.js";
import { count } from "./words.js";

const CUT_SHORT = "The import was cut short. Choose the file again to finish it: nothing is added twice.";

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => reader.read().catch(() => ({ done: true }));
  let rest = "";
  for (let part = await next(); !part.done; part = await next()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function summary({ imported, skipped, left_out }) {
  const leftOut = Object.entries(left_out).map(([what, number]) => `${what} (${number})`);
  const parts = [
    `Imported ${count(imported, "turn")}.`,
    skipped && `${count(skipped, "was", "were")} here already.`,
    leftOut.length && `Left out: ${leftOut.join(", ")}.`,
  ];
  return parts.filter(Boolean).join(" ");
}

async function send(file) {
  const bar = byId("import-progress");
  byId("import-status").textContent = "Sending the file…";
  bar.removeAttribute("value");
  for await (const line of linesOf(await request("POST", own("import"), file))) {
    if (line.error) throw new Error(line.error.message);
    if (!line.task) return summary(line);
    // The bar has the numbers, so that a screen reader is not read each of them.
    byId("import-status").textContent = `${line.task}…`;
    if (line.total) bar.value = line.done / line.total;
  }
  throw new Error(CUT_SHORT);
}

/** `imported()` reloads what is on the screen. */
export function offerTransfer(imported) {
  const [chooser, bar] = [byId("import-file"), byId("import-progress")];
  byId("export").onclick = () => attempt(() => download(own("export"), "heartsay-memories.jsonl"));
  byId("import").onclick = () => bar.hidden && chooser.click();
  chooser.onchange = () =>
    attempt(async () => {
      const [file] = chooser.files;
      if (!file) return;
      let outcome = "";
      bar.hidden = false;
      try {
        outcome = await send(file);
        await imported();
      } finally {
        byId("import-status").textContent = outcome;
        chooser.value = "";
        bar.hidden = true;
      }
    });
}
