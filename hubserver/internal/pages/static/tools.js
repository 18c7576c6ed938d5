// The routes under /tools/<seat>/.

export const toolsURL = new URL(document.body.dataset.tools ?? "", location.href);

/** A Refusal has the hub's own sentence. Its status is 0 if the hub gave none. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string | null} type of the answer
   * @param {string} text
   */
  constructor(status, type, text) {
    const fallback = status === 424 ? "Your sandbox has ended." : "Your sandbox cannot be reached just now.";
    super(type?.startsWith("text/plain") ? text.trim() : fallback);
    this.status = status;
  }
}

/**
 * Calls a route, and throws a Refusal if that fails.
 * @template Result
 * @param {string} route
 * @param {string} method
 * @returns {Promise<Result>}
 */
export async function call(route, method = "GET") {
  const options = { method, headers: { Accept: "application/json" }, signal: AbortSignal.timeout(70_000) };
  const answer = await fetch(new URL(route, toolsURL), options).catch(() => null);
  if (!answer?.ok) throw new Refusal(answer?.status ?? 0, answer?.headers.get("Content-Type") ?? null, (await answer?.text()) ?? "");
  return answer.status === 204 ? /** @type {Result} */ (undefined) : answer.json();
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {number} ms */
export function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
