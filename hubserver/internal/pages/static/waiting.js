import { element } from "./dom.js";
import { reloadOnceUp } from "./reload.js";

const events = new EventSource(new URL("../progress", import.meta.url));

events.onmessage = (/** @type {MessageEvent<string>} */ event) => {
  /** @type {{step: number, message: string, done: boolean}} */
  const progress = JSON.parse(event.data);
  if (progress.done) {
    events.close();
    location.reload();
    return;
  }
  if (element("message").textContent !== progress.message) element("message").textContent = progress.message;
  [...element("steps").children].forEach((step, i) => {
    step.ariaCurrent = i === progress.step ? "step" : null;
  });
};

// The browser reconnects by itself while the hub is down, but not after a refusal.
events.onerror = () => {
  if (events.readyState === EventSource.CLOSED) setTimeout(reloadOnceUp, 2000);
};
