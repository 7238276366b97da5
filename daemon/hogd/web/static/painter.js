// Draws a picture and what belongs on it. Points are fractions of the frame.

export const SHAPE_COLOURS = { line: "#ffd24a", zone: "#58b6ff", mask: "#ff8080" };

const trackColour = (track) => (track === undefined ? "#e6edf3" : `hsl(${(track * 137.5) % 360} 85% 66%)`);

export class Painter {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.area = null;
  }

  // The picture keeps its shape inside the canvas; `area` is where it lies.
  begin(picture, frame) {
    const { canvas, pen } = this;
    canvas.style.aspectRatio = `${frame.width} / ${frame.height}`;
    const { clientWidth, clientHeight } = canvas;
    canvas.width = Math.round(clientWidth * devicePixelRatio);
    canvas.height = Math.round(clientHeight * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    const scale = Math.min(clientWidth / frame.width, clientHeight / frame.height);
    const [width, height] = [frame.width * scale, frame.height * scale];
    this.area = { x: (clientWidth - width) / 2, y: (clientHeight - height) / 2, width, height };
    if (picture) pen.drawImage(picture, this.area.x, this.area.y, width, height);
    Object.assign(pen, { lineJoin: "round", lineCap: "round", font: "600 12px system-ui, sans-serif" });
  }

  toCanvas([x, y]) {
    return [this.area.x + x * this.area.width, this.area.y + y * this.area.height];
  }

  toFrame([x, y]) {
    return [(x - this.area.x) / this.area.width, (y - this.area.y) / this.area.height];
  }

  shape({ kind, name, points }, note = "") {
    const colour = SHAPE_COLOURS[kind];
    const corners = points.map((point) => this.toCanvas(point));
    this.#trace(corners, kind !== "line");
    this.pen.fillStyle = kind === "mask" ? "#200000a0" : `${colour}28`;
    this.pen.fill("evenodd");
    this.pen.setLineDash(kind === "mask" ? [5, 5] : []);
    this.#stroke(colour, 2);
    this.pen.setLineDash([]);
    if (kind === "line" && corners.length === 2) this.#sides(corners, colour);
    const [x, y] = corners.reduce((top, corner) => (corner[1] < top[1] ? corner : top));
    if (name) this.#tag(name + note, x, y - 4, colour);
  }

  handles(points) {
    for (const point of points) {
      this.pen.beginPath();
      this.pen.arc(...this.toCanvas(point), 6, 0, 2 * Math.PI);
      this.pen.fillStyle = "#fff";
      this.pen.fill();
      this.#stroke("#0d1217", 2);
    }
  }

  trail(track, points) {
    this.#trace(points.map((point) => this.toCanvas(point)), false);
    this.pen.globalAlpha = 0.8;
    this.#stroke(trackColour(track), 2);
    this.pen.globalAlpha = 1;
  }

  detection({ box, label, track }, frame) {
    const scale = this.area.width / frame.width;
    const [x, y] = this.toCanvas([box[0] / frame.width, box[1] / frame.height]);
    this.pen.beginPath();
    this.pen.rect(x, y, box[2] * scale, box[3] * scale);
    this.#stroke(trackColour(track), 1.75);
    const text = [label === "person" ? "" : label, track ?? ""].join(" ").trim();
    if (text) this.#tag(text, x - 1, y, trackColour(track));
  }

  // An arrowhead at the end, and the sides as they lie when the arrow points down.
  #sides([[x0, y0], [x1, y1]], colour) {
    const length = Math.hypot(x1 - x0, y1 - y0);
    if (length < 40) return;
    const [dx, dy] = [(x1 - x0) / length, (y1 - y0) / length];
    const barb = (side) => [x1 - 11 * dx - side * 6 * dy, y1 - 11 * dy + side * 6 * dx];
    this.#trace([barb(-1), [x1, y1], barb(1)], false);
    this.#stroke(colour, 2);
    Object.assign(this.pen, { textAlign: "center", textBaseline: "middle", fillStyle: colour });
    for (const [text, side] of [["left", 1], ["right", -1]]) {
      const at = [(x0 + x1) / 2 - side * dy * 21, (y0 + y1) / 2 + side * dx * 12];
      Object.assign(this.pen, { strokeStyle: "#0d1217", lineWidth: 3 });
      this.pen.strokeText(text, ...at);
      this.pen.fillText(text, ...at);
    }
  }

  #tag(text, x, bottom, colour) {
    const { pen, area } = this;
    const width = Math.min(pen.measureText(text).width + 8, area.width);
    const left = Math.max(area.x, Math.min(x, area.x + area.width - width));
    const top = Math.max(area.y, bottom - 16);
    Object.assign(pen, { textAlign: "left", textBaseline: "middle", fillStyle: colour });
    pen.fillRect(left, top, width, 16);
    pen.fillStyle = "#0d1217";
    pen.fillText(text, left + 4, top + 8.5, width - 8);
  }

  #trace(corners, closed) {
    this.pen.beginPath();
    for (const corner of corners) this.pen.lineTo(...corner);
    if (closed) this.pen.closePath();
  }

  #stroke(colour, width) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width });
    this.pen.stroke();
  }
}
