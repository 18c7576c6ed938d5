/**
 * Rewrites times in the reader's own zone, and marks an end that is near.
 * @param {ParentNode} root
 */
export function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const today = moment.toDateString() === new Date().toDateString();
    time.textContent = moment.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "short" });
    const minutes = Math.ceil((moment.getTime() - Date.now()) / 60_000);
    const warning = time.closest(".ends");
    if (warning && minutes > 0 && minutes <= 15) {
      time.textContent += ` (in ${minutes} min)`;
      warning.classList.add("soon");
    }
  }
}

localise(document);
setInterval(() => localise(document), 15_000);
