// Crossings and entries over time, as stacked bars.

import { byId, chip, element, get, repeat } from "./common.js";

const COLOURS = ["#ffd24a", "#ff9457", "#58b6ff"];
const KINDS = ["left", "right", "entered"];
const MARGIN = { left: 38, right: 14, top: 8, bottom: 22 };

const subjectOf = (stream, kind, name) => JSON.stringify([stream, kind, name]);
const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export class Chart {
  #counts = null;
  #offered = "";

  constructor() {
    byId("chart-subject").onchange = () => this.#draw();
    byId("chart-span").onchange = () => this.#refresh();
    addEventListener("resize", () => this.#draw());
    repeat(() => this.#refresh(), () => 2000);
  }

  offer(streams) {
    const subjects = streams.flatMap(({ name: stream, shapes }) =>
      shapes
        .filter(({ kind }) => kind !== "mask")
        .map(({ kind, name }) => [`${stream}: ${name}`, subjectOf(stream, kind, name)]),
    );
    if (JSON.stringify(subjects) === this.#offered) return;
    this.#offered = JSON.stringify(subjects);
    const options = [["Everything", ""], ...subjects].map((subject) => new Option(...subject));
    byId("chart-subject").replaceChildren(...options);
  }

  async #refresh() {
    const [minutes, step] = byId("chart-span").value.split(" ");
    this.#counts = await (await get("api/counts", { minutes, step })).json();
    this.#draw();
  }

  // One layer for each of KINDS that has anything to show.
  #layers() {
    const subject = byId("chart-subject").value;
    const chosen = this.#counts.series.filter(({ stream, direction, name }) =>
      [subjectOf(stream, direction ? "line" : "zone", name), ""].includes(subject),
    );
    return KINDS.flatMap((kind, index) => {
      const rows = chosen.filter((row) => (row.direction || "entered") === kind);
      const counts = rows[0]?.counts.map((_, bar) => sum(rows.map((row) => row.counts[bar])));
      return counts ? [{ kind, colour: COLOURS[index], counts }] : [];
    });
  }

  #draw() {
    if (!this.#counts) return;
    const layers = this.#layers();
    const { width, height } = byId("chart").getBoundingClientRect();
    const nothing = svg("text", { x: width / 2, y: height / 2, "text-anchor": "middle" }, "Nothing counted in this time");
    byId("chart").replaceChildren(...(layers.length ? plot(layers, this.#counts, width, height) : [nothing]));
    const total = (counts) => element("b", {}, sum(counts).toLocaleString());
    byId("legend").replaceChildren(...layers.map(({ kind, colour, counts }) => chip(colour, kind, total(counts))));
  }
}

function* plot(layers, { start, step }, width, height) {
  const stacks = layers[0].counts.map((_, bar) => layers.map((layer) => layer.counts[bar]));
  const top = roundedUp(Math.max(...stacks.map(sum)));
  const pitch = (width - MARGIN.left - MARGIN.right) / stacks.length;
  const y = (count) => MARGIN.top + (1 - count / top) * (height - MARGIN.top - MARGIN.bottom);
  for (const count of [0, top / 2, top]) {
    yield svg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(count), y2: y(count) });
    const text = count.toLocaleString([], { notation: "compact" });
    yield svg("text", { x: MARGIN.left - 6, y: y(count) + 4, "text-anchor": "end" }, text);
  }
  for (const [bar, stack] of stacks.entries()) {
    const [x, time] = [MARGIN.left + bar * pitch, clock(start + bar * step)];
    if (bar % (stacks.length / 3) === 0) yield svg("text", { x, y: height - 6 }, time);
    for (const [level, count] of stack.entries()) {
      const { kind, colour } = layers[level];
      const box = { x, y: y(sum(stack.slice(0, level + 1))), width: pitch * 0.8, height: y(0) - y(count) };
      if (count) yield svg("rect", { ...box, fill: colour }, svg("title", {}, `${time}: ${count} ${kind}`));
    }
  }
}

// To an even number that reads well on an axis.
function roundedUp(count) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(count, 1)));
  return [2, 4, 6, 8, 10].map((factor) => factor * unit).find((top) => top >= count);
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
