// The tabs of the sandbox's shells. A shell is joined when its tab is first shown.
import { element, make } from "./dom.js";
import { addKeys } from "./keys.js";
import { Shell } from "./shell.js";
import { call } from "./tools.js";

/** @type {Map<string, Shell | null>} */
const shells = new Map();
let current = "";
let edits = 0; // a list that was asked for before one of these is out of date
let over = false;

export function addShells() {
  addKeys(() => shells.get(current)?.terminal);
  element("new-shell").onclick = async () => {
    await refreshShells(); // another browser may have opened one
    let number = 1;
    while (shells.has(`${number}`)) number++;
    location.hash = `shell/${number}`;
  };
  element("reopen").onclick = () => {
    forget(current);
    showShell(current);
  };
}

/** @param {string} name is empty for the last one that was shown */
export function showShell(name) {
  if (over && !shells.get(name)) name = current;
  current = name || (shells.has(current) ? current : [...shells.keys()][0]) || "1";
  for (const [other, shell] of shells) if (shell) shell.view.hidden = other !== current;
  if (!shells.get(current) && !over) {
    edits++;
    shells.set(current, new Shell(current, draw));
  }
  draw();
  shells.get(current)?.terminal.focus();
}

export async function refreshShells() {
  const before = edits;
  /** @type {{items: {name: string}[]} | null} */
  const listed = await call("shells").catch(() => null);
  if (!listed || edits !== before) return;
  const names = listed.items.map(({ name }) => name);
  for (const [name, shell] of shells) if (!shell && !names.includes(name)) shells.delete(name);
  for (const name of names) if (!shells.has(name)) shells.set(name, null);
  draw();
}

/** Leaves the screens as they are, to be read and copied. */
export function endShells() {
  over = true;
  for (const [name, shell] of shells) {
    if (shell) shell.link.close();
    else shells.delete(name);
  }
  element("new-shell").hidden = true;
  draw();
}

/** @param {string} name */
function forget(name) {
  edits++;
  shells.get(name)?.dispose();
  shells.delete(name);
}

/** @param {string} name */
async function closeShell(name) {
  if (shells.get(name)?.state !== "closed") {
    if (!confirm(`Close shell ${name}, and stop what runs in it?`)) return;
    await call(`shells/${name}`, "DELETE").catch(() => {}); // if it is still there, so is its tab in a moment
  }
  forget(name);
  if (name === current && !element("terminal").hidden) {
    showShell("");
    history.replaceState(null, "", `#shell/${current}`);
  }
  draw();
}

let drawn = "";

export function draw() {
  const shell = shells.get(current);
  element("why").textContent = shell?.note ?? "";
  element("closed").hidden = over || !shell?.note;
  element("reopen").hidden = shell?.state !== "closed";

  const names = [...shells.keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const shown = element("terminal").hidden ? "" : current;
  if (drawn === (drawn = `${shown} ${names}`)) return; // or a tab would lose the focus
  element("shell-tabs").replaceChildren(
    ...names.map((name) => {
      const link = make("a", { href: `#shell/${name}`, ariaCurrent: name === shown ? "page" : null, onclick: () => showShell(name) }, /^\d+$/.test(name) ? `Shell ${name}` : name);
      const close = make("button", { ariaLabel: `Close shell ${name}`, hidden: names.length === 1, onclick: () => closeShell(name) }, "×");
      return make("span", { className: "tab" }, link, close);
    }),
  );
  element("shell-tabs").querySelector("[aria-current]")?.parentElement?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
