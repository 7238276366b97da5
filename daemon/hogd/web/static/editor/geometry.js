// Points are fractions of the picture. Where distance matters, `size` gives the picture's in pixels.

const EDGE = 0.012;

// A point near the edge lies on it, so that nobody walks round the end of a line.
const tidy = (value) => (value < EDGE ? 0 : value > 1 - EDGE ? 1 : Math.round(value * 1000) / 1000);
const rounded = (value) => Math.round(value * 1000) / 1000;

export const snapped = (point) => point.map(tidy);

export const centre = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

// As far as they can all go inside the picture.
export function shifted(points, by) {
  const possible = by.map((wanted, axis) => {
    const values = points.map((point) => point[axis]);
    return Math.max(-Math.min(...values), Math.min(wanted, 1 - Math.max(...values)));
  });
  return points.map((point) => point.map((value, axis) => Math.max(0, rounded(value + possible[axis]))));
}

export const sides = (points) => points.map((point, index) => [point, points[(index + 1) % points.length]]);

export const sideOf = ([[x0, y0], [x1, y1]], [x, y]) => ((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0) > 0 ? "right" : "left");

// An outline goes before the inside of another shape, so that a line can be picked in a zone.
export function shapeAt(shapes, point, size, reach) {
  const inPixels = ([x, y]) => [x * size.width, y * size.height];
  const isNear = ({ points }) => sides(points.map(inPixels)).some((side) => distance(inPixels(point), side) < reach);
  return shapes.findLast(isNear) ?? shapes.findLast(({ points }) => contains(points, point));
}

function distance([x, y], [[x0, y0], [x1, y1]]) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const along = Math.max(0, Math.min(1, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1)));
  return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
}

function contains(points, [x, y]) {
  const crosses = ([[x0, y0], [x1, y1]]) => y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0);
  return sides(points).filter(crosses).length % 2 === 1;
}
