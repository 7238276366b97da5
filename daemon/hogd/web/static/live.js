// One stream's newest picture, with trails gathered from the frames that this viewer has seen.

import { get } from "./common.js";

const TRAIL_SECONDS = 5;
const TRAIL_POINTS = 100;

export class LiveView {
  constructor(stream) {
    this.stream = stream;
    this.shapes = [];
    this.frame = null;
    this.picture = null;
    this.trails = new Map();
  }

  // Resolves to whether there was a new frame.
  async refresh(canvas) {
    const width = Math.round(canvas.clientWidth * Math.min(devicePixelRatio, 2));
    const response = await get("api/frame", { stream: this.stream, width, seen: this.frame?.stamp ?? "" });
    if (response.status === 204) return false;
    const bytes = new Uint8Array(await response.arrayBuffer());
    const endOfLine = bytes.indexOf(10);
    const frame = JSON.parse(new TextDecoder().decode(bytes.subarray(0, endOfLine)));
    const jpeg = new Blob([bytes.subarray(endOfLine + 1)], { type: "image/jpeg" });
    const picture = jpeg.size ? await createImageBitmap(jpeg) : null; // The stream's `pictures` may forbid one.
    if (this.frame && frame.pts < this.frame.pts) this.trails.clear();
    this.picture?.close();
    Object.assign(this, { frame, picture });
    this.#extendTrails();
    return true;
  }

  // Returns whether there was anything to paint.
  paint(painter) {
    const { frame } = this;
    if (!frame) return false;
    painter.begin(this.picture, frame);
    const inside = new Map(Object.entries(frame.occupancy ?? {}));
    for (const shape of this.shapes) {
      painter.shape(shape, shape.kind === "zone" && inside.has(shape.name) ? `: ${inside.get(shape.name)}` : "");
    }
    for (const detection of frame.detections) {
      const steps = this.trails.get(detection.track) ?? [];
      painter.trail(detection.track, steps.map((step) => step.foot));
    }
    for (const detection of frame.detections) painter.detection(detection, frame);
    return true;
  }

  #extendTrails() {
    const { pts, width, height, detections } = this.frame;
    for (const { box: [x, y, w, h], track } of detections) {
      const step = { pts, foot: [(x + w / 2) / width, (y + h) / height] };
      if (track !== undefined) this.trails.set(track, [...(this.trails.get(track) ?? []), step]);
    }
    for (const [track, steps] of this.trails) {
      const recent = steps.filter((step) => pts - step.pts < TRAIL_SECONDS).slice(-TRAIL_POINTS);
      if (recent.length) this.trails.set(track, recent);
      else this.trails.delete(track);
    }
  }
}
