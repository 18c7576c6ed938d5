import "./confirm.js";
import { element } from "./dom.js";
import { localise } from "./times.js";

// A button that is replaced between press and release gets no click.
let pressing = false;
document.addEventListener("pointerdown", () => (pressing = true));
document.addEventListener("pointerup", () => (pressing = false));
document.addEventListener("pointercancel", () => (pressing = false));

/**
 * Brings a node up to date in place, so that focus, scrolling and open details stay.
 * @param {Node} node
 * @param {Node} fresh
 */
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  const alike = node instanceof Element && fresh instanceof Element && node.tagName === fresh.tagName && node.id === fresh.id;
  if (node instanceof HTMLDetailsElement && fresh instanceof HTMLDetailsElement && alike) fresh.open = node.open;
  if (!alike || !node.cloneNode().isEqualNode(fresh.cloneNode())) {
    node.parentNode?.replaceChild(fresh, node);
    return;
  }
  const [old, now] = [[...node.childNodes], [...fresh.childNodes]];
  now.forEach((child, i) => (old[i] ? patch(old[i], child) : node.appendChild(child)));
  old.slice(now.length).forEach((child) => child.remove());
}

async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) return location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localise(page);
  if (!pressing) page.querySelectorAll("[data-live]").forEach((fresh) => patch(element(fresh.id), fresh));
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 2000));
  if (document.hidden) continue;
  element("offline").hidden = await refresh().then(
    () => true,
    () => false,
  );
}
