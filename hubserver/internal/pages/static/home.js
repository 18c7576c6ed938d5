import { element } from "./dom.js";
import { watchSeat } from "./seat.js";

let leaving = false; // a reload would cut off a form that is being sent
addEventListener("submit", (event) => (leaving = !event.defaultPrevented));

// A reload would cut off a link too. That only delays it, since a download leaves the page in place.
const linkTime = 5000;
let linkedAt = -Infinity;
addEventListener("beforeunload", () => (linkedAt = performance.now()));

function reload() {
  const left = linkedAt + linkTime - performance.now();
  if (left > 0) setTimeout(reload, left);
  else if (!leaving) location.reload();
}

const shown = element("seat").dataset;
watchSeat(shown.seat ?? "", ({ sandbox, state, ending }) => {
  const same = sandbox === shown.sandbox && state === shown.state && (ending?.next ?? "") === shown.next;
  if (!same) reload();
});
