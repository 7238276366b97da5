// Draws, selects and drags lines, zones and masks.

import { centre, shapeAt, shifted, sides, snapped } from "./geometry.js";

const MOST_CORNERS = 256;

export function shapeTool(draft, stage) {
  // The shape is looked up each time, as undo replaces it.
  const dragging = (change, gesture = Symbol()) => (to) => draft.edit(() => draft.selected && change(draft.selected, to), gesture);
  const dragCorner = (index, gesture) => dragging((shape, to) => (shape.points[index] = snapped(to)), gesture);

  function dragWhole(from) {
    const { points } = draft.selected;
    return dragging((shape, to) => (shape.points = shifted(points, [to[0] - from[0], to[1] - from[1]])));
  }

  function corner(shape, at, index) {
    const closes = shape.drawing && index === 0 && shape.points.length > 2;
    return {
      key: `corner ${index}`,
      label: closes ? "Finish the shape" : `${shape.kind === "line" ? "End" : "Corner"} ${index + 1} of ${shape.name}`,
      look: closes ? "corner closing" : "corner",
      at,
      drag: () => dragCorner(index),
      tap: () => closes && draft.finish(),
      remove: shape.points.length > 3 ? () => draft.edit(() => shape.points.splice(index, 1)) : null,
    };
  }

  function midpoint(shape, side, index) {
    const insert = (gesture) => draft.edit(() => shape.points.splice(index + 1, 0, snapped(centre(side))), gesture);
    return {
      key: `side ${index}`,
      label: `Add a corner after corner ${index + 1}`,
      look: "midpoint",
      at: centre(side),
      tap: insert,
      drag() {
        const gesture = Symbol();
        insert(gesture);
        return dragCorner(index + 1, gesture);
      },
    };
  }

  return {
    get drawing() {
      return Boolean(draft.drawing);
    },

    handles() {
      const shape = draft.selected;
      if (!shape) return [];
      const corners = shape.points.map((at, index) => corner(shape, at, index));
      if (shape.drawing) return corners;
      const { width, height } = stage.size;
      const isLong = ([[x0, y0], [x1, y1]]) => Math.hypot((x1 - x0) * width, (y1 - y0) * height) > 70;
      const growing = shape.kind !== "line" && shape.points.length < MOST_CORNERS;
      const midpoints = sides(shape.points).flatMap((side, index) => (growing && isLong(side) ? [midpoint(shape, side, index)] : []));
      const whole = { key: "whole", label: `Move ${shape.name}`, look: "whole", at: centre(shape.points), drag: dragWhole };
      return [whole, ...midpoints, ...corners];
    },

    tap(point, reach) {
      if (!draft.drawing) draft.select(shapeAt(draft.shapes, point, stage.size, reach));
      else if (draft.drawing.points.length < MOST_CORNERS) draft.addPoint(snapped(point));
    },

    drag(from) {
      const shape = draft.drawing;
      if (!shape) {
        draft.select(shapeAt(draft.shapes, from, stage.size, 8));
        return draft.selected && dragWhole(from);
      }
      const gesture = Symbol();
      if (!shape.points.length) draft.addPoint(snapped(from), gesture);
      draft.addPoint(snapped(from), gesture);
      return dragCorner(shape.points.length - 1, gesture);
    },
  };
}
