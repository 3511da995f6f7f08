// The sample: a recorded person speaks three lines, for someone who has no microphone or would rather listen first.

import { request } from "./api.js";
import { byId } from "./dom.js";
import { decode } from "./recording.js";

export function offerSample(talk) {
  let played = 0;
  byId("sample").onclick = async () => {
    talk.allowSound();
    try {
      const response = await request("GET", `voice/samples/${played}`);
      talk.playSample(await decode(await response.arrayBuffer()));
      played++;
    } catch (error) {
      talk.notice(error.message);
    }
  };
  talk.addEventListener("call", ({ detail: { open, sample } }) => {
    if (!sample) played = 0;
    byId("sample").parentNode.classList.toggle("playing", sample);
    byId("sample").hidden = open && !sample;
    byId("sample-label").textContent = sample ? "Play the sample’s next line" : "No microphone? Play a sample";
  });
}
