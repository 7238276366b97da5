// Drawing a line, zone or mask. Nothing is sent to the daemon: the result is YAML to paste.

import { byId, repeat } from "./common.js";
import { Painter } from "./painter.js";

const GRAB_DISTANCE = 16;
const SNAP_DISTANCE = 6;
const MOST_CORNERS = 256;
const INSTRUCTIONS = {
  line: "Click or tap the two ends, or drag from one to the other. Draw it downwards, and left and right are the picture's.",
  zone: "Click or tap each corner of the area, on the ground where the feet will be.",
  mask: "Click or tap each corner of the area to ignore.",
};

export class Editor {
  #view = null;
  #points = [];
  #dragged = null;
  #pressedAt = null;

  constructor() {
    const canvas = byId("editor-canvas");
    this.painter = new Painter(canvas);
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#drag(event);
    canvas.onpointerup = canvas.onpointercancel = () => (this.#dragged = null);
    byId("kinds").onchange = () => this.#change(this.#kind === "line" ? this.#points.slice(0, 2) : this.#points);
    byId("shape-name").oninput = () => this.#change(this.#points);
    byId("undo").onclick = () => this.#change(this.#points.slice(0, -1));
    byId("clear").onclick = () => this.#change([]);
    byId("copy").onclick = copyYaml;
    byId("editor-close").onclick = () => byId("editor").close();
    addEventListener("resize", () => this.isOpen && this.#paint());
    repeat(async () => this.isOpen && (await this.#view.refresh(canvas)) && this.#paint(), () => 100);
  }

  get isOpen() {
    return byId("editor").open;
  }

  open(view) {
    const points = view === this.#view ? this.#points : [];
    this.#view = view;
    byId("editor-title").textContent = `Draw on ${view.stream}`;
    byId("editor").showModal();
    this.#change(points);
  }

  get #kind() {
    return byId("kinds").querySelector(":checked").value;
  }

  get #takenNames() {
    return this.#view.shapes.filter((shape) => shape.kind === this.#kind).map((shape) => shape.name);
  }

  #press(event) {
    if (!event.isPrimary || event.button !== 0) return;
    event.target.setPointerCapture(event.pointerId);
    const at = [event.offsetX, event.offsetY];
    const grabbed = this.#points.findIndex((point) => distance(this.painter.toCanvas(point), at) < GRAB_DISTANCE);
    this.#pressedAt = grabbed < 0 ? at : null;
    if (grabbed < 0 && this.#points.length < MOST_CORNERS) {
      const complete = this.#kind === "line" && this.#points.length === 2;
      this.#change([...(complete ? [] : this.#points), this.#fraction(at)]);
    }
    this.#dragged = grabbed < 0 ? this.#points.length - 1 : grabbed;
  }

  #drag(event) {
    if (this.#dragged === null || !event.isPrimary) return;
    const at = [event.offsetX, event.offsetY];
    if (this.#pressedAt && distance(this.#pressedAt, at) < GRAB_DISTANCE) return;
    // Dragging away from a line's first end pulls out its second.
    if (this.#pressedAt && this.#kind === "line") this.#dragged = 1;
    this.#pressedAt = null;
    const points = [...this.#points];
    points[this.#dragged] = this.#fraction(at);
    this.#change(points);
  }

  #fraction(at) {
    const sides = [this.painter.area.width, this.painter.area.height];
    return this.painter.toFrame(at).map((value, axis) => {
      const margin = SNAP_DISTANCE / sides[axis];
      return value < margin ? 0 : value > 1 - margin ? 1 : Number(value.toFixed(3));
    });
  }

  #change(points) {
    this.#points = points;
    const kind = this.#kind;
    byId("shape-name").placeholder = freeName(kind, this.#takenNames);
    const name = printable(byId("shape-name").value) || byId("shape-name").placeholder;
    const usable = kind === "line" ? points.length === 2 && distance(...points) > 0 : hasArea(points);
    byId("yaml").value = usable ? toYaml(kind, name, points) : "";
    byId("hint").textContent = usable ? this.#howToPaste(name) : INSTRUCTIONS[kind];
    Object.assign(byId("copy"), { disabled: !usable, textContent: "Copy YAML" });
    byId("undo").disabled = byId("clear").disabled = !points.length;
    this.#paint();
  }

  #howToPaste(name) {
    const place = this.#takenNames.length
      ? `This stream has ${this.#kind}s already: paste all but the first row ` +
        (this.#takenNames.includes(name) ? `in place of ${name}` : "beside them")
      : `Paste this under ${this.#view.stream} in the configuration`;
    return `${place}, then reload the daemon. Drag a point to move it.`;
  }

  #paint() {
    if (!this.#view.paint(this.painter) || !this.#points.length) return;
    this.painter.shape({ kind: this.#kind, name: "", points: this.#points });
    this.painter.handles(this.#points);
  }
}

const distance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);

const printable = (name) => name.replace(/[\p{C}\p{Z}]+/gu, " ").trim();

function freeName(kind, taken) {
  let number = 1;
  while (taken.includes(`${kind}${number}`)) number += 1;
  return `${kind}${number}`;
}

function hasArea(points) {
  const [x0, y0] = points[0] ?? [];
  const spans = ([x1, y1], [x2, y2]) => Math.abs((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)) > 1e-9;
  return points.some((first) => points.some((second) => spans(first, second)));
}

// Indented as a stream's keys are in a configuration.
function toYaml(kind, name, points) {
  const plain = /^[a-z][\w-]*$/i.test(name) && !/^(y|n|yes|no|on|off|true|false|null)$/i.test(name);
  const pairs = points.map((point) => `[${point.join(", ")}]`);
  const corners = pairs.map((pair) => `  - ${pair}`);
  const keys = kind === "line" ? [`from: ${pairs[0]}`, `to: ${pairs[1]}`] : ["polygon:", ...corners];
  const rows = [`${kind}s:`, `  ${plain ? name : JSON.stringify(name)}:`, ...keys.map((key) => `    ${key}`)];
  return rows.map((row) => `    ${row}\n`).join("");
}

async function copyYaml() {
  byId("yaml").select();
  // Browsers offer their clipboard interface only on HTTPS and localhost.
  const copied = await (navigator.clipboard?.writeText(byId("yaml").value).then(() => true, () => false) ??
    document.execCommand("copy"));
  byId("copy").textContent = copied ? "Copied" : "Selected: copy it";
}
