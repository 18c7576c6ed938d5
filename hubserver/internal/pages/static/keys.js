// The keys that a phone's keyboard lacks.
import { element } from "./dom.js";

let ctrlIsHeld = false;

/** @param {boolean} held */
function holdCtrl(held) {
  ctrlIsHeld = held;
  element("ctrl").ariaPressed = `${held}`;
}

/**
 * Applies the Ctrl button to the next character.
 * @param {string} text
 */
export function withCtrl(text) {
  if (!ctrlIsHeld || text.length !== 1) return text;
  holdCtrl(false);
  return /[a-z@[\\\]^_ ]/i.test(text) ? String.fromCharCode(text.charCodeAt(0) & 0x1f) : text;
}

/** @param {() => import("@xterm/xterm").Terminal | undefined} current */
export function addKeys(current) {
  const bar = element("keys");
  bar.onmousedown = (event) => event.preventDefault(); // or the phone's keyboard would close
  bar.onclick = async ({ target }) => {
    const terminal = current();
    if (!terminal || !(target instanceof HTMLButtonElement)) return;
    terminal.focus();
    const { key } = target.dataset;
    if (target.id === "ctrl") {
      holdCtrl(!ctrlIsHeld);
    } else if (key) {
      const arrow = ctrlIsHeld ? "\x1b[1;5" : terminal.modes.applicationCursorKeysMode ? "\x1bO" : "\x1b[";
      holdCtrl(false);
      terminal.input({ Escape: "\x1b", Tab: "\t" }[key] ?? arrow + key);
    } else {
      terminal.paste((await navigator.clipboard?.readText().catch(() => null)) ?? prompt("Paste here") ?? "");
    }
  };
  // A phone's keyboard covers the page instead of shrinking it.
  visualViewport?.addEventListener("resize", () => {
    if (visualViewport?.scale === 1) document.body.style.height = `${visualViewport.height}px`;
  });
}
