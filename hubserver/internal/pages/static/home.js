import { element } from "./dom.js";
import { watchSeat } from "./seat.js";

let leaving = false; // a reload would cut off a form that is being sent
addEventListener("submit", (event) => (leaving = !event.defaultPrevented));

const shown = element("seat").dataset;
watchSeat(shown.seat ?? "", ({ sandbox, state, ending }) => {
  const same = sandbox === shown.sandbox && state === shown.state && (ending?.next ?? "") === shown.next;
  if (!same && !leaving) location.reload();
});
