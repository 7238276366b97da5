// The window in which a camera is set up or edited: the picture, a panel, and buttons that never scroll away.

import { showState } from "../live/picture.js";
import { daemon } from "../shared/daemon.js";
import { faultLine, openDialog, titleBar } from "../shared/dialogs.js";
import { element } from "../shared/dom.js";
import { emptyState } from "../shared/icons.js";
import { Stage } from "./stage.js";

export class CameraDialog {
  // `leave` is called when the user wants to close it, and `refresh` when anything may have changed.
  constructor(title, { leave, refresh }) {
    this.refresh = refresh;
    this.state = element("span.state", { hidden: true });
    this.scene = element("div.scene", {}, emptyState("camera", "The picture will appear here"));
    [this.panel, this.buttons, this.fault] = [element("div.panel"), element("div.buttons"), faultLine()];
    const body = element("div.body", {}, this.scene, this.panel);
    const footer = element("footer", {}, this.fault, this.buttons);
    this.root = openDialog(".camera-dialog", title, titleBar(title, leave, this.state), body, footer);
    const listening = new AbortController();
    const onkey = (event) => {
      const isOnTop = [...document.querySelectorAll("dialog")].at(-1) === this.root;
      if (!isOnTop) return;
      const handled = this.onkey?.(event);
      // A browser lets a page refuse a dialog's own `cancel` only once in a row.
      if (handled || event.key === "Escape") event.preventDefault();
      if (!handled && event.key === "Escape") leave();
    };
    addEventListener("keydown", onkey, { signal: listening.signal });
    this.root.oncancel = (event) => {
      event.preventDefault();
      leave();
    };
    this.root.addEventListener("close", () => {
      listening.abort();
      this.unwatch?.();
      this.stage?.picture.dispose();
    });
  }

  // `draft` gives the one whose shapes to draw.
  watch(stream, draft) {
    this.unwatch?.();
    this.stage?.picture.dispose();
    this.stage = new Stage(stream, { shapes: () => draft()?.shapes ?? [], selected: () => draft()?.selected });
    this.scene.replaceChildren(this.stage.root);
    this.stage.picture.onframe = () => {
      this.stage.picture.onframe = null;
      this.refresh();
    };
    this.unwatch = daemon.watch(() => {
      this.state.hidden = false;
      showState(this.state, daemon.status(stream).state);
      queueMicrotask(this.refresh);
    });
  }
}
