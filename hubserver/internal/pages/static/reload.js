/** Reloads once the hub answers. Sooner, the browser's own error page would take this one's place, and stay. */
export async function reloadOnceUp() {
  const answer = await fetch(new URL("../health", import.meta.url), { signal: AbortSignal.timeout(10_000) }).catch(() => null);
  if (answer?.ok) location.reload();
  else setTimeout(reloadOnceUp, 2000);
}
