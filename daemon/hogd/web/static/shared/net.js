// Requests to the daemon.

const PATIENCE = 10_000;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

// Built from the path, as fetch refuses an address that inherits a password from the page's own.
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return new URL(path + (given.length ? `?${new URLSearchParams(given)}` : ""), location.origin + location.pathname);
}

export async function request(url, options = {}, patience = PATIENCE) {
  const response = await fetch(url, { signal: AbortSignal.timeout(patience), ...options }).catch(() => {
    throw new Refusal(0, "The daemon does not answer.");
  });
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type")?.includes("json");
  throw new Refusal(response.status, isJson ? (await response.json()).error : (await response.text()).trim());
}

// After a refused token nothing more is asked, as the browser would prompt for a password each time.
let signedOut = null;

export async function get(path, query, patience) {
  if (signedOut) throw signedOut;
  return request(address(path, query), {}, patience).catch((error) => {
    if (error.status === 401) signedOut = error;
    throw error;
  });
}

export const getJson = async (...asked) => (await get(...asked)).json();

// Runs a step again and again, but never two at once, and not in a hidden tab.
export async function repeat(step, interval, alive = () => true) {
  while (alive()) {
    const started = performance.now();
    try {
      if (!document.hidden) await step();
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof DOMException)) reportError(error);
      await pause(1000);
    }
    await pause(Math.max(interval() - (performance.now() - started), 10));
  }
}
