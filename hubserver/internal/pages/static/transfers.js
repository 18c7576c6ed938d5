// Uploads and downloads, each with a row that shows how it goes.
import { element, make } from "./dom.js";
import { call, explain, pause, Refusal, toolsURL } from "./tools.js";

/** @typedef {{done: number, total: number, ended: boolean, error?: string, lacking?: string}} Progress */
/** @typedef {{path: string, file: File}} Upload its path is within the folder that gets it */

/** @param {number} bytes */
export function sizeOf(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 3);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

class Row {
  #bar = make("progress", {});
  #status = make("span", { className: "quiet" });
  #button = make("button", { className: "small", hidden: true }, "Cancel");
  #item;

  /** @param {string} title */
  constructor(title) {
    this.#bar.ariaLabel = title;
    this.#item = make("li", {}, make("span", { className: "title" }, title), this.#bar, this.#status, this.#button);
    element("transfers").append(this.#item);
  }

  /** @param {() => void} cancel */
  offerCancel(cancel) {
    Object.assign(this.#button, { hidden: false, onclick: cancel });
  }

  /**
   * @param {number} done
   * @param {number} total is 0 if it is not known
   */
  show(done, total) {
    if (total) this.#bar.value = done / total;
    this.#status.textContent = total ? `${sizeOf(done)} of ${sizeOf(total)}` : sizeOf(done);
  }

  /** @param {string} problem stays until it is dismissed */
  end(problem) {
    Object.assign(this.#status, { textContent: problem || "Done", className: problem ? "trouble" : "quiet" });
    Object.assign(this.#bar, { value: 1, hidden: Boolean(problem) });
    Object.assign(this.#button, { hidden: !problem, textContent: "Dismiss", onclick: () => this.#item.remove() });
    if (!problem) setTimeout(() => this.#item.remove(), 5000);
  }
}

function newTrack() {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}

/**
 * Has the browser save a route's answer, and asks the hub how that goes.
 * @param {string} route
 * @param {string} name
 */
export async function download(route, name) {
  const track = newTrack();
  const row = new Row(`Downloading ${name}`);
  make("a", { href: new URL(`${route}?track=${track}`, toolsURL).href, download: "" }).click();
  for (let misses = 0; ; ) {
    await pause(400);
    try {
      /** @type {Progress} */
      const { done, total, ended, error, lacking } = await call(`transfers/${track}`);
      row.show(done, total);
      if (ended) return row.end(error ?? (lacking ? `It lacks these files:\n${lacking}` : ""));
    } catch (error) {
      if (++misses === 25) return row.end(`${explain(error)} See your browser's downloads.`);
    }
  }
}

let uploading = 0;
addEventListener("beforeunload", (event) => uploading && event.preventDefault());

/**
 * Sends files one after another. It asks once whether to replace those that exist, and stops at a failure.
 * @param {string} folder escaped, with a slash at its end unless it is empty
 * @param {Upload[]} uploads
 */
export async function upload(folder, uploads) {
  const row = new Row(`Uploading ${uploads.length === 1 ? uploads[0].path : `${uploads.length} files`}`);
  const total = uploads.reduce((sum, { file }) => sum + file.size, 0);
  const cancelled = new AbortController();
  row.offerCancel(() => cancelled.abort());
  /** @type {boolean | undefined} */
  let replace;
  let [done, sent, kept] = [0, 0, 0];
  uploading++;
  try {
    for (const { path, file } of uploads) {
      const route = `file/${folder}${path.split("/").map(encodeURIComponent).join("/")}`;
      const send = () => put(route, Boolean(replace), file, cancelled.signal, (bytes) => row.show(done + bytes, total));
      if (!(await send())) {
        replace ??= confirm(uploads.length === 1 ? `Replace ${path}?` : `Replace ${path}, and any other file that is there already?`);
        if (replace) await send();
        else kept++;
      }
      done += file.size;
      sent++;
    }
    row.end(kept ? `Not replaced: ${kept} of ${uploads.length}.` : "");
  } catch (error) {
    const why = cancelled.signal.aborted ? "Cancelled." : explain(error);
    row.end(uploads.length === 1 ? why : `${why} From ${uploads[sent].path} on, ${uploads.length - sent} of ${uploads.length} were not uploaded.`);
  } finally {
    uploading--;
  }
}

/**
 * Returns false if the file exists. Unlike fetch, XMLHttpRequest tells of progress.
 * @param {string} route
 * @param {boolean} replace
 * @param {File} file
 * @param {AbortSignal} signal
 * @param {(bytes: number) => void} progressed
 */
async function put(route, replace, file, signal, progressed) {
  signal.throwIfAborted();
  const track = newTrack();
  const request = new XMLHttpRequest();
  request.open("PUT", new URL(`${route}?track=${track}${replace ? "&replace" : ""}`, toolsURL));
  request.upload.onprogress = (event) => progressed(event.loaded);
  signal.onabort = () => request.abort();
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  let { status, responseText: text } = request;
  let type = request.getResponseHeader("Content-Type");
  if (status === 0 && !signal.aborted) {
    // A browser may miss an answer that comes before it has sent all.
    /** @type {(Progress & {status?: number}) | null} */
    const outcome = await call(`transfers/${track}`).catch(() => null);
    if (outcome?.error) [status, type, text] = [outcome.status ?? 0, "text/plain", outcome.error];
  }
  if (status !== 204 && status !== 409) throw new Refusal(status, type, text);
  return status === 204;
}
