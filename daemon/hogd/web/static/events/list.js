// A list of events that follows the daemon, but holds still while someone is using it.

import { daemon } from "../shared/daemon.js";
import { element, KeyedList, say, setText } from "../shared/dom.js";
import { counted, moment } from "../shared/format.js";
import { button, emptyState, icon } from "../shared/icons.js";
import { getJson, repeat } from "../shared/net.js";
import { openEvent, pictureOf } from "./viewer.js";
import { describe } from "./words.js";

const PAGE = 60;
const POLLS_BETWEEN_RELINKS = 8; // An alert's clip comes some seconds after the alert.
// Milliseconds after the last sign of use. A mouse that is parked on a wall screen must not stop the list.
const STILL_UNDER_POINTER = 60_000;
const STILL_AFTER_TOUCH = 4000;
const THUMBNAIL_ASPECT = 4 / 3;
const MOST_ZOOM = 2.6;

export class EventList {
  // With `pages`, it offers older events, and `most` grows as they are asked for.
  constructor({ most = PAGE, pages = false } = {}) {
    Object.assign(this, { pageSize: most, pages, stillUntil: 0, polls: 0 });
    this.rows = new KeyedList(element("ol.events"), ({ id }) => id, row);
    this.news = button("", null, () => this.#showAll(true), ".news.primary");
    this.older = button("Older events", null, () => this.#loadOlder(), ".older");
    this.nothing = emptyState("list", "No events", element("p.quiet", {}, "They appear here as they happen."));
    this.fault = element("p.fault", { hidden: true });
    const pill = element("div.news-holder", {}, this.news);
    this.root = element("div.event-list", {}, pill, this.rows.parent, this.nothing, this.fault, this.older);
    const hold = (time) => () => (this.stillUntil = performance.now() + time);
    this.rows.parent.onpointermove = this.rows.parent.onpointerover = (event) =>
      hold(event.pointerType === "mouse" ? STILL_UNDER_POINTER : STILL_AFTER_TOUCH)();
    this.rows.parent.onpointerleave = (event) => event.pointerType === "mouse" && hold(0)();
    this.filter({});
    repeat(() => this.#poll(), () => 1000);
  }

  filter(query) {
    Object.assign(this, { query, cursor: undefined, most: this.pageSize, known: new Map(), more: false });
    this.news.hidden = this.older.hidden = this.nothing.hidden = true;
    this.rows.show([]);
    queueMicrotask(() => this.#poll().catch(() => {}));
  }

  async #poll() {
    if (!daemon.state || !this.root.offsetParent) return;
    const isFirst = this.cursor === undefined;
    const relinks = !isFirst && ++this.polls % POLLS_BETWEEN_RELINKS === 0;
    const answer = await this.#fetch({ after: relinks ? 0 : this.cursor });
    if (!answer) return;
    if (!relinks) this.cursor = answer.cursor;
    if (isFirst) this.more = answer.more;
    if (isFirst || !this.#inUse) return this.#showAll();
    const waiting = this.#newestFirst().filter(({ id }) => !this.rows.views.has(id)).length;
    setText(this.news, counted(waiting, "new event"));
    this.news.hidden = !waiting;
  }

  async #loadOlder() {
    const oldest = this.#newestFirst().at(-1);
    // Events of one frame share their time, and a page may end among them.
    const ties = [...this.known.values()].filter(({ time }) => time === oldest.time).length;
    this.most = this.known.size + 2 * this.pageSize;
    const answer = await this.#fetch({ until: oldest.time + 1e-6, limit: this.pageSize + ties }).catch(() => null);
    if (answer) this.more = answer.more;
    this.#showAll();
  }

  async #fetch(range) {
    const { query, known } = this;
    const answer = await getJson("api/events", { ...query, limit: this.pageSize, ...range }).catch((error) => {
      say(this.fault, error.status >= 500 && error.message);
      throw error;
    });
    if (query !== this.query) return null;
    say(this.fault, "");
    if (range.after && answer.more) this.most = this.pageSize; // Or those that were missed would leave a hole.
    for (const event of answer.events) known.set(event.id, event);
    const surplus = [...known.values()].sort(byTime).slice(this.most);
    for (const { id } of surplus) known.delete(id);
    this.more ||= surplus.length > 0;
    return answer;
  }

  get #inUse() {
    const scrolled = this.root.scrollTop > 0 || (this.pages && this.root.getBoundingClientRect().top < 0);
    const open = document.querySelector(".viewer");
    return scrolled || open || performance.now() < this.stillUntil || this.rows.parent.querySelector(":focus-visible");
  }

  // The visits that one outage ends are one row.
  #newestFirst() {
    const rows = new Map();
    for (const event of [...this.known.values()].sort(byTime)) {
      const { reason, stream, zone, time } = event;
      const id = reason === "stream_ended" ? JSON.stringify([stream, zone, time]) : event.id;
      rows.set(id, id === event.id ? event : { ...event, id, picture: undefined, together: (rows.get(id)?.together ?? 0) + 1 });
    }
    return [...rows.values()];
  }

  #showAll(fromTop = false) {
    this.rows.show(this.#newestFirst());
    [this.news.hidden, this.nothing.hidden, this.older.hidden] = [true, this.known.size > 0, !(this.pages && this.more)];
    if (!fromTop) return;
    this.root.scrollTop = 0;
    if (this.pages) scrollTo(0, 0);
  }
}

const byTime = (first, second) => second.time - first.time || (second.seq ?? 0) - (first.seq ?? 0);

function row(first) {
  let event = first;
  const look = describe(event);
  const [text, time] = [element("span.what"), element("time", { dateTime: new Date(event.time * 1000).toISOString() })];
  const [thumbnail, clip] = [element("span.thumbnail", {}, icon(look.icon)), element("span.clip", {}, icon("play"), "Clip")];
  const words = element("span.words", {}, text, element("small.quiet", {}, time, look.place && ` · ${look.place}`));
  const opener = element(`button.event.${look.tone}`, { type: "button", onclick: () => openEvent(event) }, thumbnail, words, clip);
  let pictured = false;
  return {
    root: element("li", {}, opener),
    show(latest) {
      event = latest;
      setText(text, describe(event).text);
      setText(time, moment(event.time));
      clip.hidden = !event.clip;
      if (event.picture === undefined || pictured) return;
      pictured = true;
      const image = pictureOf(event, { loading: "lazy", alt: "" });
      closeIn(image, event);
      thumbnail.append(image);
    },
  };
}

// On the event's own person, as far as the picture has detail, and never past its edge.
function closeIn(image, { box, frame_size: size }) {
  if (!size) return;
  const zoom = Math.max(1, Math.min(MOST_ZOOM, size[1] / box[3] / 1.8));
  const covering = Math.max(THUMBNAIL_ASPECT / size[0], 1 / size[1]) * zoom;
  const extents = [(size[0] * covering) / THUMBNAIL_ASPECT, size[1] * covering]; // In thumbnails.
  const [left, top] = extents.map((extent, axis) => {
    const middle = (box[axis] + box[axis + 2] / 2) / size[axis];
    return Math.min(0, Math.max(1 - extent, 0.5 - middle * extent));
  });
  const shares = { left, top, width: extents[0], height: extents[1] };
  for (const [key, share] of Object.entries(shares)) image.style[key] = `${100 * share}%`;
}
