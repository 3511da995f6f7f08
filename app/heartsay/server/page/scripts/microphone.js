// The microphone, and why it could not be opened.

import { recall } from "./stored.js";

export const INPUT_RATE = 16000;
export const MICROPHONE_KEY = "heartsay-microphone";
const RETRY_SECONDS = 1;

const INSECURE =
  "Browsers only give the microphone to a page on HTTPS or on localhost. Ask whoever runs this server to give it a " +
  "TLS certificate.";
const REASONS = {
  NotAllowedError:
    "The browser is not letting this page use the microphone. Allow it in the site settings beside the address, " +
    "then press the button again.",
  NotFoundError: "No microphone was found. Plug one in, then press the button again.",
  NotReadableError: "The microphone would not start. Another program may be using it.",
};

/** The microphone that the person has chosen, or if that is not plugged in, the system's. */
async function chosenStream(audio) {
  const exact = recall(MICROPHONE_KEY);
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: { ...audio, ...(exact && { deviceId: { exact } }) } });
  } catch (error) {
    if (!exact || error.name !== "OverconstrainedError") throw error;
    return navigator.mediaDevices.getUserMedia({ audio });
  }
}

/** The worklet comes from the server, so while that is away the microphone is not at fault. */
async function loadWorklet(context, waiting) {
  // A browser remembers that an address has failed.
  for (let tries = 0; ; tries++) {
    try {
      return await context.audioWorklet.addModule(new URL(`capture-worklet.js?${tries}`, import.meta.url));
    } catch (error) {
      if (!waiting()) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_SECONDS * 1000));
    }
  }
}

/**
 * Calls `onFrame` with each Int16Array of speech, and gives a function that closes the microphone.
 * While the server cannot be reached it calls `waiting`, which says whether to go on trying.
 */
export async function openMicrophone(onFrame, onLost, waiting) {
  if (!window.isSecureContext) throw new Error(INSECURE);
  // Made before the first await, while the press of the button still allows sound.
  const context = new AudioContext();
  let stream;
  const close = () => {
    stream?.getTracks().forEach((track) => track.stop());
    context.close();
  };
  try {
    // Gain control and noise suppression would flatten the loudness and timbre that carry feeling.
    const audio = { echoCancellation: true, autoGainControl: false, noiseSuppression: false, channelCount: 1 };
    stream = await chosenStream(audio);
    await loadWorklet(context, waiting);
    const capture = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
      processorOptions: { rate: INPUT_RATE },
    });
    capture.port.onmessage = ({ data }) => onFrame(data);
    // Its output is silent, but some browsers only run a node that leads to the loudspeaker.
    context.createMediaStreamSource(stream).connect(capture).connect(context.destination);
    stream.getAudioTracks()[0].addEventListener("ended", onLost);
    return close;
  } catch (error) {
    close();
    throw new Error(REASONS[error.name] ?? `The microphone could not be opened (${error.name}).`);
  }
}
