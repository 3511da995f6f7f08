// What a phone or a tablet needs: to be installed, to stay awake in a call, to be heard, and to fit above its keyboard.

function stayAwake(talk) {
  let lock = null;
  let wanted = false;
  const follow = () => {
    const held = lock;
    if (wanted && !document.hidden) lock ??= navigator.wakeLock?.request("screen").catch(() => null);
    else lock = null;
    if (!lock) held?.then((sentinel) => sentinel?.release());
  };
  talk.addEventListener("call", ({ detail: { open } }) => {
    wanted = open;
    follow();
  });
  document.addEventListener("visibilitychange", follow);
}

/** Safari takes a page's sound for a ringtone, which the silent switch mutes, unless it is told otherwise. */
function playWhenSilent(talk) {
  const use = (type) => navigator.audioSession && (navigator.audioSession.type = type);
  use("playback");
  talk.addEventListener("call", ({ detail: { listening } }) => use(listening ? "play-and-record" : "playback"));
}

/** Safari's keyboard covers the page, where other browsers make the page shorter. */
function fitAboveKeyboard() {
  visualViewport.addEventListener("resize", () => {
    const covered = visualViewport.scale === 1 && visualViewport.height < innerHeight - 1;
    document.body.style.height = covered ? `${visualViewport.height}px` : "";
    if (covered) scrollTo(0, 0);
  });
}

export function suitDevice(talk) {
  stayAwake(talk);
  playWhenSilent(talk);
  fitAboveKeyboard();
  // A browser refuses this over plain HTTP, or with a certificate that it does not trust. The page works without it.
  navigator.serviceWorker?.register("page/scripts/service-worker.js", { scope: "./" }).catch(() => {});
}
