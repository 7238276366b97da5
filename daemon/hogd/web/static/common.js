// Names come from users, so they only ever enter the page as text nodes.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function chip(colour, ...children) {
  const swatch = element("i");
  swatch.style.background = colour;
  return element("li", {}, swatch, ...children);
}

export const byId = (id) => document.getElementById(id);

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Built from the path, as fetch refuses an address that inherits a password from the page's own.
export function address(path, query = {}) {
  return new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
}

export async function get(path, query) {
  const response = await fetch(address(path, query), { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response;
}

// Runs a step again and again, but never two at once, and not in a hidden tab.
export async function repeat(step, interval, alive = () => true) {
  while (alive()) {
    const started = performance.now();
    try {
      if (!document.hidden) await step();
    } catch (error) {
      console.warn(error);
      await pause(1000);
    }
    await pause(Math.max(interval() - (performance.now() - started), 10));
  }
}
