// The page of the tools. Its fragment says which is shown: #shell/NAME, #files/PATH or #ports.
import { element } from "./dom.js";
import { addFiles, refreshFiles, showFolder } from "./files.js";
import { refreshPorts } from "./ports.js";
import { watchSeat } from "./seat.js";
import { addShells, draw, endShells, refreshShells, showShell } from "./shells.js";
import { pause } from "./tools.js";

const has = (/** @type {string} */ id) => document.getElementById(id) !== null;
const tools = ["terminal", "files", "ports"].filter(has);
const hasShells = has("screens");
let over = false;

function route() {
  const [, named, rest] = /^#?([^/]*)\/?(.*)/.exec(location.hash) ?? [];
  const shown = tools.includes(named) ? named : tools[0];
  for (const tool of tools) {
    element(tool).hidden = tool !== shown;
    document.getElementById(`${tool}-tab`)?.setAttribute("aria-current", tool === shown ? "page" : "false");
  }
  if (shown === "files") showFolder(named === shown ? rest : "");
  if (shown === "ports") refreshPorts();
  if (hasShells && shown === "terminal") showShell(named === "shell" && /^[\w.-]{1,32}$/.test(rest) ? rest : "");
  else if (hasShells) draw();
}

/** Nothing announces a new port or file, so the page looks while somebody can see it. */
async function keepFresh() {
  for (; !over; await pause(3000)) {
    if (document.hidden) continue;
    await Promise.all([hasShells && refreshShells(), has("ports") && refreshPorts(), has("files") && !element("files").hidden && refreshFiles()]);
  }
}

watchSeat(document.body.dataset.seat ?? "", ({ sandbox, ending }) => {
  const replaced = sandbox !== document.body.dataset.sandbox;
  if (!ending && !replaced) return;
  if (!over && hasShells) endShells();
  // What is known of this page's own sandbox is worth more than news of its successor.
  if (!over || !replaced) {
    element("ended-why").textContent = replaced
      ? "This sandbox has been replaced by a new one, and its files have been deleted."
      : `Your sandbox has ended. ${ending?.why} ${ending?.next}`;
  }
  over = true;
  element("ended").hidden = false;
  element("newer").hidden = !replaced;
  element("another").hidden = !ending?.over;
  if (has("again")) element("again").hidden = replaced || Boolean(ending?.over);
});

if (hasShells) addShells();
if (has("files")) addFiles();
// Shell 1 may have been closed, and others be open.
if (hasShells && !location.hash) await Promise.race([refreshShells(), pause(2000)]);
addEventListener("hashchange", route);
route();
keepFresh();
