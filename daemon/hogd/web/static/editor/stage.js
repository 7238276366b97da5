// The picture to draw on. A finger that swipes over it scrolls; one that taps, or drags a handle, edits.
// Handles are buttons, so the keyboard reaches them too.

import { LivePicture } from "../live/picture.js";
import { element, KeyedList } from "../shared/dom.js";
import { icon } from "../shared/icons.js";

const DRAG_FROM = 5; // pixels
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// A tool has `handles()`, and may have `tap(point, reach)`, `drag(from)` and `paint(painter)`.
// A handle has a `key`, `label`, `look`, `at` and `drag(from)`, and may have `tap()` and `remove()`.
// Either `drag` gives a function that takes each further point, or nothing.
export class Stage {
  constructor(stream, { shapes, selected }) {
    this.picture = new LivePicture(stream, { shapes, selected, decorate: (painter) => this.tool?.paint?.(painter) });
    this.handles = new KeyedList(element("div.handles"), ({ key }) => key, () => this.#handle());
    this.picture.frame.append(this.handles.parent);
    this.root = element("div.stage", {}, this.picture.root);
    const { canvas } = this.picture;
    canvas.onpointerdown = (down) => {
      const byMouse = down.pointerType === "mouse";
      this.#follow(down, (from) => byMouse && this.tool?.drag?.(from), (at) => this.tool?.tap?.(at, byMouse ? 8 : 20));
    };
  }

  get frame() {
    return this.picture.feed.frame;
  }

  get size() {
    return this.picture.canvas.getBoundingClientRect();
  }

  show(tool = this.tool) {
    this.tool = tool;
    this.handles.show((this.frame && tool?.handles()) || []);
    this.root.classList.toggle("drawing", Boolean(tool?.drawing));
    this.picture.paint();
  }

  #handle() {
    let handle;
    const root = element("button", { type: "button" }, icon("move"));
    root.onpointerdown = (down) => {
      const [held, grip] = [handle, this.#pointOf(down)];
      const drag = () => {
        const move = held.drag(held.at);
        return (to) => move(to.map((value, axis) => value - grip[axis] + held.at[axis]));
      };
      this.#follow(down, drag, () => held.tap?.());
    };
    root.ondblclick = () => handle.remove?.();
    root.onclick = ({ detail }) => detail === 0 && handle.tap?.(); // By the keyboard.
    root.onkeydown = (event) => {
      const step = event.shiftKey ? 0.05 : 0.015;
      if (ARROWS[event.key]) handle.drag(handle.at)(handle.at.map((value, axis) => value + step * ARROWS[event.key][axis]));
      else if (["Delete", "Backspace"].includes(event.key) && handle.remove) handle.remove();
      else return;
      event.preventDefault();
      event.stopPropagation();
    };
    return {
      root,
      show(latest) {
        handle = latest;
        Object.assign(root, { className: `handle ${latest.look}`, ariaLabel: latest.label });
        Object.assign(root.style, { left: `${latest.at[0] * 100}%`, top: `${latest.at[1] * 100}%` });
      },
    };
  }

  // On the window, as a handle may leave the page while it is dragged.
  #follow(down, drag, tap) {
    if (down.button || !down.isPrimary || !this.frame) return;
    const listening = new AbortController();
    const on = (type, listener) =>
      addEventListener(type, (event) => event.pointerId === down.pointerId && listener(event), { signal: listening.signal });
    let [dragged, move] = [false, null];
    on("pointermove", (event) => {
      if (!dragged && Math.hypot(event.x - down.x, event.y - down.y) < DRAG_FROM * (down.pointerType === "mouse" ? 1 : 2)) return;
      if (!dragged) [dragged, move] = [true, drag(this.#pointOf(down))];
      if (move) move(this.#pointOf(event));
    });
    on("pointerup", () => {
      listening.abort();
      if (!dragged) tap(this.#pointOf(down));
    });
    on("pointercancel", () => listening.abort());
  }

  #pointOf(event) {
    const { x, y, width, height } = this.size;
    return [(event.clientX - x) / width, (event.clientY - y) / height];
  }
}
