import { element } from "./dom.js";

// The slide's QR code carries the key in the fragment.
const key = new URLSearchParams(location.hash.slice(1)).get("key");
if (key) {
  /** @type {HTMLInputElement} */ (element("key")).value = key;
  history.replaceState(null, "", location.pathname + location.search);
}

// Some networks refuse a websocket, and others let it hang.
const warning = element("no-websockets");
const warn = () => (warning.hidden = false);
const patience = setTimeout(warn, 8000);
const socket = new WebSocket(new URL("../websocket-check", import.meta.url.replace(/^http/, "ws")));
socket.onerror = warn;
socket.onmessage = () => {
  clearTimeout(patience);
  socket.onerror = null;
  warning.hidden = true;
  warning.dataset.checked = "works";
};
