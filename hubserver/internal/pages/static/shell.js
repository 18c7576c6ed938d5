// One shell on the page: its terminal, keys and links.
import { element, make } from "./dom.js";
import { withCtrl } from "./keys.js";
import { Link } from "./link.js";
import { previewOf } from "./ports.js";

export class Shell {
  /** @type {import("./link.js").State} */
  state = "connecting";
  note = "";
  view = make("div", { className: "screen" });
  terminal = new Terminal({
    cursorBlink: true,
    scrollback: 5000,
    fontSize: matchMedia("(max-width: 30rem)").matches ? 13 : 15,
    fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
    theme: { background: "#171614", foreground: "#eeeae1" },
    linkHandler: { activate: (_, address) => confirm(`Open ${address}?`) && openLink(address) }, // its text may say anything
  });
  #fit = new FitAddon.FitAddon();
  #wanted = { cols: 80, rows: 24 };
  #observer = new ResizeObserver(() => this.#measure() && this.link.sendSize());

  /**
   * @param {string} name
   * @param {() => void} changed is called when the state or the note has
   */
  constructor(name, changed) {
    const { terminal } = this;
    element("screens").append(this.view);
    terminal.loadAddon(this.#fit);
    terminal.loadAddon(new WebLinksAddon.WebLinksAddon((_, address) => openLink(address)));
    terminal.open(this.view);
    terminal.attachCustomKeyEventHandler((event) => this.#isForShell(event));
    this.#measure();
    this.link = new Link(name, {
      size: () => this.#wanted,
      write: (text, shown) => terminal.write(text, shown),
      // After what has come so far, which was drawn for the last size.
      follow: ({ cols, rows }) => terminal.write("", () => terminal.resize(Math.min(cols, 1000), Math.min(rows, 500))),
      tell: (state, note) => {
        Object.assign(this, { state, note });
        changed();
      },
    });
    this.#observer.observe(this.view);
    terminal.onData((text) => this.link.type(new TextEncoder().encode(withCtrl(text))));
    terminal.onBinary((bytes) => this.link.type(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
    terminal.textarea?.addEventListener("focus", () => this.link.sendSize()); // which takes the size back from another browser
  }

  dispose() {
    this.link.close();
    this.#observer.disconnect();
    this.terminal.dispose();
    this.view.remove();
  }

  /** Reports whether the room for the terminal has changed. */
  #measure() {
    const size = this.view.offsetWidth > 0 && this.#fit.proposeDimensions();
    if (!size || !size.cols || (size.cols === this.#wanted.cols && size.rows === this.#wanted.rows)) return false;
    this.#wanted = size;
    this.terminal.resize(size.cols, size.rows);
    return true;
  }

  /** @param {KeyboardEvent} event */
  #isForShell(event) {
    const ctrl = event.ctrlKey && !event.altKey && !/Mac|iP/.test(navigator.platform) && event.key.toLowerCase();
    if (ctrl === "v") return false; // the browser pastes
    const copies = ctrl === "c" && (event.shiftKey || this.terminal.hasSelection());
    if (event.type !== "keydown" || (!copies && event.key !== "F6")) return true;
    event.preventDefault();
    if (copies) {
      document.execCommand("copy"); // navigator.clipboard needs HTTPS
      this.terminal.clearSelection();
    } else {
      element("home").focus(); // Tab belongs to the shell, so the keyboard needs another way out
    }
    return false;
  }
}

/** @param {string} address */
function openLink(address) {
  open(previewOf(address) ?? address, "_blank", "noopener");
}
