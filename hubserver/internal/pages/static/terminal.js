import { element } from "./dom.js";

const terminal = new Terminal({
  cursorBlink: true,
  fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
  theme: { background: "#171614", foreground: "#eeeae1" },
});
const fit = new FitAddon.FitAddon();
terminal.loadAddon(fit);
terminal.open(element("terminal"));
fit.fit();
new ResizeObserver(() => fit.fit()).observe(element("terminal"));

// Tab belongs to the shell, so the keyboard needs another way out.
terminal.attachCustomKeyEventHandler((event) => {
  if (event.key !== "F6") return true;
  event.preventDefault();
  element("home").focus();
  return false;
});

const socket = new WebSocket(new URL("terminal", location.href.replace(/^http/, "ws")));
socket.binaryType = "arraybuffer";

socket.onopen = () => {
  const sendSize = () => socket.send(JSON.stringify({ cols: terminal.cols, rows: terminal.rows }));
  sendSize();
  terminal.onResize(sendSize);
  terminal.onData((/** @type {string} */ text) => socket.send(new TextEncoder().encode(text)));
  terminal.onBinary((/** @type {string} */ bytes) => socket.send(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
  terminal.focus();
};

socket.onmessage = (/** @type {MessageEvent<ArrayBuffer>} */ event) => terminal.write(new Uint8Array(event.data));

socket.onclose = (/** @type {CloseEvent} */ event) => {
  element("why").textContent = event.reason || "The connection to your sandbox has closed.";
  element("closed").hidden = false;
  element("reopen").focus();
};
