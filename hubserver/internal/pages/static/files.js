// The browser of the working folder. Paths are kept escaped, since not every name is UTF-8.
import { element, make, say } from "./dom.js";
import { call, explain, toolsURL } from "./tools.js";
import { download, sizeOf, upload } from "./transfers.js";

/** @typedef {{name: string, escaped: string, kind: "folder" | "file" | "other", size: number, modified: string}} Entry */
/** @typedef {import("./transfers.js").Upload} Upload */

let folder = ""; // with a slash at its end, unless it is the working folder
let drawn = "";

export function addFiles() {
  const chosen = /** @type {HTMLInputElement} */ (element("chosen"));
  element("choose").onclick = () => chosen.click();
  chosen.onchange = () => {
    send([...(chosen.files ?? [])].map((file) => ({ path: file.name, file })));
    chosen.value = "";
  };
  // Anywhere on the page, or the browser would leave it to show the file.
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    const dropped = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    location.hash = `files/${folder}`;
    try {
      send((await Promise.all(dropped.map((one) => filesIn(one, "")))).flat());
    } catch (error) {
      alert(`Nothing was uploaded, since a file could not be read. ${explain(error)}`);
    }
  });
}

/** @param {Upload[]} uploads */
async function send(uploads) {
  if (uploads.length > 0) await upload(folder, uploads);
  refreshFiles();
}

/**
 * @param {FileSystemEntry | File | null} dropped
 * @param {string} under
 * @returns {Promise<Upload[]>}
 */
async function filesIn(dropped, under) {
  if (!dropped) return [];
  const path = under + dropped.name;
  if (dropped instanceof File) return [{ path, file: dropped }];
  if (dropped.isFile) return [{ path, file: await new Promise((...ends) => /** @type {FileSystemFileEntry} */ (dropped).file(...ends)) }];
  const reader = /** @type {FileSystemDirectoryEntry} */ (dropped).createReader();
  for (const found = []; ; ) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((...ends) => reader.readEntries(...ends));
    if (some.length === 0) return found.flat();
    for (const entry of some) found.push(await filesIn(entry, `${path}/`));
  }
}

/** @param {string} escaped */
function readable(escaped) {
  return new URLSearchParams(`name=${escaped.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("name") ?? "";
}

/** @param {string} path */
export function showFolder(path) {
  // It comes from the page's URL, which anybody may have written.
  const names = path.split("/").filter((name) => !["", ".", ".."].includes(readable(name)) && !/[\\?#]/.test(name));
  if (folder !== (folder = names.map((name) => `${name}/`).join(""))) {
    drawn = "";
    element("entries").replaceChildren();
  }
  element("files-tab").setAttribute("href", `#files/${folder}`);
  element("trail").replaceChildren(
    make("a", { href: "#files/" }, "Your files"),
    ...names.flatMap((name, i) => [" / ", make("a", { href: `#files/${names.slice(0, i + 1).join("/")}/` }, readable(name))]),
  );
  Object.assign(element("download-folder"), saving(`archive/${folder}`, readable(names.at(-1) ?? "your files")));
  refreshFiles();
}

/**
 * Returns the properties of a link that downloads.
 * @param {string} route
 * @param {string} name
 */
function saving(route, name) {
  const onclick = (/** @type {MouseEvent} */ event) => {
    event.preventDefault();
    download(route, name);
  };
  return { href: new URL(route, toolsURL).href, onclick };
}

export async function refreshFiles() {
  const asked = folder;
  try {
    /** @type {{items: Entry[], more: boolean}} */
    const { items, more } = await call(`folder/${asked}`);
    if (asked !== folder) return;
    say("files-note", more ? `Only ${items.length} of this folder's entries are shown. Its download has them all.` : "");
    if (drawn === (drawn = JSON.stringify(items))) return;
    const order = new Intl.Collator([], { numeric: true });
    const rank = (/** @type {Entry} */ e) => 2 * Number(e.name.startsWith(".")) + Number(e.kind !== "folder");
    element("entries").replaceChildren(...items.sort((a, b) => rank(a) - rank(b) || order.compare(a.name, b.name)).map(row));
  } catch (error) {
    if (asked === folder) say("files-note", explain(error));
  }
}

/** @param {Entry} entry */
function row({ name, escaped, kind, size, modified }) {
  const path = folder + escaped;
  const link = { folder: { href: `#files/${path}/` }, file: saving(`file/${path}`, name), other: {} }[kind];
  const remove = async () => {
    if (!confirm(kind === "folder" ? `Delete ${name}, and all that it holds?` : `Delete ${name}?`)) return;
    await call(`file/${path}`, "DELETE").catch((error) => alert(explain(error)));
    refreshFiles();
  };
  return make(
    "tr",
    { className: kind },
    make("td", {}, make("a", link, kind === "folder" ? `${name}/` : name)),
    make("td", { className: "size" }, kind === "file" ? sizeOf(size) : ""),
    make("td", { className: "when" }, new Date(modified).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })),
    make("td", { className: "buttons" }, make("button", { className: "small", ariaLabel: `Delete ${name}`, onclick: remove }, "Delete")),
  );
}
