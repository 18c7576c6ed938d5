// The websocket to one shell, which comes back by itself and goes on where it was.
import { toolsURL } from "./tools.js";

/** @typedef {{cols: number, rows: number}} Size */
/** @typedef {"connecting" | "open" | "reconnecting" | "closed"} State */
/**
 * @typedef {object} Screen
 * @property {() => Size} size that it would like
 * @property {(text: Uint8Array, shown: () => void) => void} write
 * @property {(size: Size) => void} follow the shell's own size
 * @property {(state: State, note: string) => void} tell
 */

const replaying = -1;
const ctrlC = 3;
const seenEvery = 32 << 10;
const largestMessage = 256 << 10;
const quietTime = 4000; // then it pings, and after twice as long again gives up
const lasting = [1000, 1008]; // codes of a close after which there is nothing to come back to

export class Link {
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {State} */
  #state = "connecting";
  /** @type {Uint8Array[]} */
  #typedAhead = [];
  #id = "";
  #position = 0;
  #plain = false; // the shell ends with the socket
  #failures = 0;
  #timer = 0;
  #name;
  #screen;

  /**
   * @param {string} name
   * @param {Screen} screen
   */
  constructor(name, screen) {
    this.#name = name;
    this.#screen = screen;
    addEventListener("offline", () => this.#ping());
    addEventListener("online", () => (this.#socket ? this.#ping() : this.#connect()));
    this.#connect();
  }

  /**
   * Keys typed during an outage are dropped. Those just before it may be lost, and the rest would make another command.
   * @param {Uint8Array} keys
   */
  type(keys) {
    if (this.#state === "connecting") this.#typedAhead.push(keys);
    if (this.#state !== "open") return;
    if (keys.length === 1 && keys[0] === ctrlC && !this.#plain) this.#become("open", "");
    for (let at = 0; at < keys.length; at += largestMessage) this.#socket?.send(keys.slice(at, at + largestMessage));
  }

  sendSize() {
    this.#send(this.#screen.size());
  }

  /** @param {string} why */
  close(why = "") {
    this.#drop();
    this.#become("closed", why);
  }

  #connect() {
    if (this.#state === "closed") return;
    this.#drop();
    const { cols, rows } = this.#screen.size();
    const query = new URLSearchParams({ session: this.#name, paced: "1", cols: `${cols}`, rows: `${rows}`, id: this.#id, position: `${this.#position}` });
    const socket = (this.#socket = new WebSocket(`${toolsURL.href.replace(/^http/, "ws")}terminal?${query}`));
    socket.binaryType = "arraybuffer";
    this.#timer = setTimeout(() => this.#retry(), this.#id ? 10_000 : 70_000);
    socket.onclose = ({ code, reason }) => {
      if (lasting.includes(code) || this.#plain) this.close(reason || "The connection was lost, and this shell with it.");
      else this.#retry();
    };
    let seen = -Infinity;
    socket.onmessage = (/** @type {MessageEvent<string | ArrayBuffer>} */ { data }) => {
      if (typeof data === "string") {
        this.#hear(JSON.parse(data));
      } else if (this.#plain) {
        this.#screen.write(new Uint8Array(data), () => {});
      } else {
        const position = (this.#position = Number(new DataView(data).getBigInt64(0)));
        this.#screen.write(new Uint8Array(data, 8), () => {
          if (position === replaying || position - seen < seenEvery || socket !== this.#socket) return;
          seen = position;
          this.#send({ seen });
        });
      }
      clearTimeout(this.#timer);
      if (!this.#plain) this.#timer = setTimeout(() => this.#ping(), quietTime);
    };
  }

  /** @param {{id?: string, size?: Size, dropped?: boolean, plain?: boolean}} event */
  #hear({ id, size, dropped, plain }) {
    if (size) this.#screen.follow(size);
    if (dropped) this.#become("open", "Some of what you pasted was dropped, since nothing was reading it. Ctrl-C discards the rest.");
    if ((!id && !plain) || this.#state === "open") return;
    this.#id = id ?? "";
    this.#plain = Boolean(plain);
    this.#failures = 0;
    this.#become("open", plain ? "This shell ends when you leave the page. A restarted sandbox has shells that last." : "");
    this.sendSize();
    for (const keys of this.#typedAhead.splice(0)) this.type(keys);
  }

  #ping() {
    if (this.#state !== "open" || this.#plain) return;
    clearTimeout(this.#timer);
    this.#send({ ping: true });
    this.#timer = setTimeout(() => this.#retry(), navigator.onLine ? 2 * quietTime : 1000);
  }

  #retry() {
    this.#drop();
    this.#typedAhead = [];
    this.#become("reconnecting", "Reconnecting… Your commands keep running.");
    this.#timer = setTimeout(() => this.#connect(), Math.min(200 * 2 ** this.#failures++, 2000) * (0.5 + Math.random()));
  }

  #drop() {
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket?.close();
    this.#socket = null;
  }

  /** @param {Size | {seen: number} | {ping: boolean}} message */
  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /**
   * @param {State} state
   * @param {string} note
   */
  #become(state, note) {
    this.#state = state;
    this.#screen.tell(state, note);
  }
}
