// One stream in the grid. It fetches pictures only while it can be seen.

import { byId, chip, element, repeat } from "./common.js";
import { LiveView } from "./live.js";
import { Painter, SHAPE_COLOURS } from "./painter.js";

const FASTEST = 1000 / 12;
const PICTURES_PER_SECOND = 40; // For the whole page.

const inView = new Set();
const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) inView[isIntersecting ? "add" : "delete"](target);
});

export class Tile {
  constructor(stream, editor) {
    this.view = new LiveView(stream);
    this.root = byId("tile").content.firstElementChild.cloneNode(true);
    this.part("name").textContent = this.part("name").title = stream;
    this.part("draw").onclick = () => editor.open(this.view);
    const canvas = this.root.querySelector("canvas");
    canvas.ariaLabel = `Live picture of ${stream}`;
    this.painter = new Painter(canvas);
    this.removed = false;
    watcher.observe(this.root);
    const step = async () => {
      if (inView.has(this.root) && !editor.isOpen && (await this.view.refresh(canvas))) this.paint();
    };
    repeat(step, () => Math.max(FASTEST, (1000 * inView.size) / PICTURES_PER_SECOND), () => !this.removed);
  }

  part(name) {
    return this.root.querySelector(`.${name}`);
  }

  paint() {
    this.part("draw").disabled = !this.view.paint(this.painter);
    // The picture is newer than the heartbeat, unless the stream has stopped.
    const occupancy = (this.status.state === "running" && this.view.frame?.occupancy) || this.status.occupancy;
    const counted = this.view.shapes.filter((shape) => shape.kind !== "mask");
    this.part("totals").replaceChildren(...counted.map((shape) => totalsChip(shape, occupancy, this.totals)));
  }

  show(shapes, status = { state: "connecting", occupancy: {} }, totals = []) {
    this.view.shapes = shapes;
    Object.assign(this, { status, totals });
    this.root.dataset.state = this.part("state").textContent = status.state;
    Object.assign(this.part("cause"), { textContent: status.cause ?? "", hidden: !status.cause });
    this.part("rates").textContent = status.decoded === undefined ? "" : rates(status);
    if (inView.has(this.root) || !this.view.frame) this.paint();
  }

  remove() {
    this.removed = true;
    watcher.unobserve(this.root);
    inView.delete(this.root);
    this.root.remove();
  }
}

function rates({ analysed_fps, input_fps, latency_ms, dropped, reconnects }) {
  const parts = [`${analysed_fps.toFixed(1)} of ${input_fps.toFixed(1)} frames/s`];
  if (latency_ms !== null) parts.push(`${Math.round(latency_ms)} ms`);
  parts.push(`${dropped.toLocaleString()} dropped`);
  if (reconnects) parts.push(`${reconnects.toLocaleString()} reconnects`);
  return parts.join(" · ");
}

function totalsChip({ kind, name }, occupancy, totals) {
  const count = (type, direction = "") =>
    totals
      .filter((row) => row.type === type && row.name === name && row.direction === direction)
      .reduce((sum, row) => sum + row.count, 0);
  const inside = new Map(Object.entries(occupancy)).get(name) ?? 0;
  const figures =
    kind === "line"
      ? [[count("line_crossed", "left"), "left"], [count("line_crossed", "right"), "right"]]
      : [[inside, "inside"], [count("zone_entered"), "entered"]];
  const texts = figures.flatMap(([number, word]) => [element("b", {}, number.toLocaleString()), ` ${word}`]);
  return chip(SHAPE_COLOURS[kind], name, ...texts);
}
