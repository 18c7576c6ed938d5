// Follows the seat: keeps the page's warnings true, and leaves the page when the browser loses the seat.
import { element } from "./dom.js";
import { localise, setClock } from "./times.js";

/**
 * @typedef {object} SeatState
 * @property {string} sandbox
 * @property {string} state
 * @property {string} now
 * @property {string} [endsAt]
 * @property {string} [idleAt]
 * @property {{why: string, next: string, over: boolean}} [ending]
 */

const longestSilence = 45_000;

/**
 * @param {string} seat that the page is about
 * @param {(state: SeatState) => void} changed
 */
export function watchSeat(seat, changed) {
  const address = new URL(`../watch?${new URLSearchParams({ seat })}`, import.meta.url);
  /** @type {WebSocket} */
  let socket;
  let timer = 0;

  /** @param {SeatState} state */
  function take(state) {
    setClock(state.now);
    warn("ends", state.endsAt);
    warn("idle", state.idleAt);
    changed(state);
  }

  function connect() {
    socket = new WebSocket(address.href.replace(/^http/, "ws"));
    timer = setTimeout(recover, longestSilence);
    socket.onclose = recover;
    socket.onmessage = (/** @type {MessageEvent<string>} */ event) => {
      clearTimeout(timer);
      timer = setTimeout(recover, longestSilence);
      take(JSON.parse(event.data));
    };
  }

  // A page cannot tell why a websocket was refused, so it asks.
  async function recover() {
    clearTimeout(timer);
    socket.onclose = socket.onmessage = null;
    socket.close();
    const answer = await fetch(address, { signal: AbortSignal.timeout(10_000) }).catch(() => null);
    if (answer?.status === 401) {
      document.body.replaceChildren();
      location.replace(new URL("../login?gone", import.meta.url));
      return;
    }
    timer = setTimeout(connect, 1000 + 2000 * Math.random());
    if (answer?.ok) take(await answer.json());
  }

  element("stay").onclick = () => socket.readyState === WebSocket.OPEN && socket.send("here");
  // A page that is being left, as by a logout, must not lead anywhere else.
  addEventListener("beforeunload", () => {
    if (socket.onclose) socket.onclose = () => (timer = setTimeout(recover, 3000));
  });
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  connect();
}

/**
 * @param {string} id of a note with a time in it
 * @param {string | undefined} at
 */
function warn(id, at) {
  const note = element(id);
  note.hidden = !at;
  note.querySelector("time")?.setAttribute("datetime", at ?? "");
  localise(note);
}
