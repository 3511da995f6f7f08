// The browser's storage, which holds a token, this device's settings, the crisis card, and typing not yet delivered.

function attempt(use) {
  try {
    return use();
  } catch {
    return null; // storage is turned off in this browser
  }
}

export const recall = (key) => attempt(() => sessionStorage.getItem(key) ?? localStorage.getItem(key));

/** For this tab only, unless it is to be `lasting`. Null removes it. */
export function keep(key, value, lasting) {
  attempt(() => {
    sessionStorage.removeItem(key);
    localStorage.removeItem(key);
    if (value !== null) (lasting ? localStorage : sessionStorage).setItem(key, value);
  });
}

/** Remove it wherever it has this value. */
export function discard(key, value) {
  attempt(() => [sessionStorage, localStorage].forEach((each) => each.getItem(key) === value && each.removeItem(key)));
}
