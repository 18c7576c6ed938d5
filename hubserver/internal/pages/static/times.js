let ahead = 0; // of the hub's clock

/** @param {string} now as the hub has it */
export function setClock(now) {
  ahead = Date.now() - Date.parse(now);
}

/**
 * Rewrites times in the reader's own zone, and marks an end that is near.
 * @param {ParentNode} root
 */
export function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    if (!time.dateTime) continue;
    const moment = new Date(time.dateTime);
    const today = moment.toDateString() === new Date().toDateString();
    time.textContent = moment.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "short" });
    const minutes = Math.max(Math.ceil((moment.getTime() - Date.now() + ahead) / 60_000), 1);
    if (time.closest(".ends")?.classList.toggle("soon", minutes <= 15)) time.textContent += ` (in ${minutes} min)`;
  }
}

localise(document);
setInterval(() => localise(document), 15_000);
