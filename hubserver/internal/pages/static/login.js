import { element } from "./dom.js";

const field = /** @type {HTMLInputElement} */ (element("key"));

// The slide's QR code carries the key in the fragment.
const key = new URLSearchParams(location.hash.slice(1)).get("key");
const onward = document.querySelector("#onward a")?.getAttribute("href");
if (onward && !key) {
  location.replace(onward.includes("#") ? onward : onward + location.hash);
} else {
  document.getElementById("onward")?.remove();
  element("join").hidden = false;
  if (key) {
    field.value = key;
    history.replaceState(null, "", location.pathname + (onward ? "?another" : location.search));
  }
  if (field.autofocus) {
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
  }
  checkWebsockets();
}
addEventListener("hashchange", () => location.reload());

if ("forget" in element("join").dataset) {
  localStorage.clear();
  sessionStorage.clear();
  for (const { name } of await indexedDB.databases()) if (name) indexedDB.deleteDatabase(name);
}

/** Some networks refuse a websocket, and others let it hang. */
function checkWebsockets() {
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
}
