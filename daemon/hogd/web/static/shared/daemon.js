// What the daemon last said of itself. Every part of the page watches this.

import { own } from "./dom.js";
import { getJson } from "./net.js";

const watchers = new Set();
let asked = 0;
let answered = 0;

export const daemon = {
  state: null,
  // Why the state is out of date, if it is.
  fault: null,

  // Returns the function that ends the watch.
  watch(watcher) {
    watchers.add(watcher);
    if (this.state) watcher(this.state);
    return () => watchers.delete(watcher);
  },

  announce() {
    for (const watcher of this.state ? watchers : []) watcher(this.state);
  },

  async refresh() {
    const turn = ++asked;
    const news = await getJson("api/state", { events: "no" }).then((state) => ({ state, fault: null }), (fault) => ({ fault }));
    if (turn < answered) return;
    answered = turn;
    Object.assign(this, news).announce();
  },

  stream(name) {
    return this.state.streams.find((stream) => stream.name === name);
  },

  status(name) {
    const stream = this.stream(name);
    if (this.fault) return { state: "unknown", cause: this.fault.message };
    if (!stream?.enabled) return { state: stream ? "disabled" : "removed" };
    return own(this.state.status.streams, name) ?? { state: "connecting" };
  },

  // What the two directions of a line are called.
  directions(streamName, line) {
    const shape = this.stream(streamName)?.shapes.find(({ kind, name }) => kind === "line" && name === line);
    const inward = shape?.doors[0]?.in;
    return inward ? { [inward]: "in", [opposite(inward)]: "out" } : { left: "left", right: "right" };
  },
};

export const opposite = (side) => (side === "left" ? "right" : "left");
