// The list of what listens in the sandbox.
import { element, say } from "./dom.js";
import { call, explain, toolsURL } from "./tools.js";

/** @typedef {{port: number, program: string}} Listener */

/**
 * Returns where a browser finds an address that is on the sandbox's own loopback, or null.
 * @param {string} address
 */
export function previewOf(address) {
  const url = new URL(address);
  if (!document.getElementById("ports") || url.protocol !== "http:" || !["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "[::]"].includes(url.hostname)) return null;
  const rest = url.pathname + url.search + url.hash;
  // An app that has been given its base path prints that.
  return url.pathname.startsWith(toolsURL.pathname) ? toolsURL.origin + rest : `${toolsURL}port/${url.port || 80}${rest}`;
}

let drawn = "[]";

export async function refreshPorts() {
  try {
    /** @type {{items: Listener[]}} */
    const { items } = await call("ports");
    say("ports-note", "");
    say("port-count", items.length ? `${items.length}` : "");
    element("no-ports").hidden = items.length > 0;
    if (drawn !== (drawn = JSON.stringify(items))) element("listeners").replaceChildren(...items.map(row));
  } catch (error) {
    say("ports-note", explain(error));
  }
}

/** @param {Listener} listener */
function row({ port, program }) {
  const item = document.importNode(/** @type {HTMLTemplateElement} */ (element("listener")).content, true);
  const base = `${toolsURL.pathname}base/${port}/`;
  item.querySelector(".port")?.append(`${port}`);
  item.querySelector(".program")?.append(program);
  item.querySelector(".open")?.setAttribute("href", `${toolsURL.pathname}port/${port}/`);
  item.querySelector(".open")?.setAttribute("aria-label", `Open port ${port}`);
  item.querySelector(".base")?.append(base);
  item.querySelector(".with-base")?.setAttribute("href", base);
  return item;
}
