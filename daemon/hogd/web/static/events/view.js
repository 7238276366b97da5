// All events, with filters.

import { daemon } from "../shared/daemon.js";
import { element, field, offer } from "../shared/dom.js";
import { EventList } from "./list.js";

const KINDS = [
  ["", "Everything"],
  ["alerts", "Alerts"],
  ["lines", "Line crossings"],
  ["zones", "Zone visits"],
  ["areas", "Area counts"],
  ["cameras", "Camera faults"],
];

export function eventsView() {
  const list = new EventList({ pages: true });
  const [kind, stream, name] = ["kind", "stream", "name"].map((key) => element("select", { name: key }));
  const day = element("input", { type: "date" });
  offer(kind, KINDS);
  const fields = [field("Show", kind), field("Camera", stream), field("Line or zone", name), field("Day", day)];
  const filters = element("form.filters", { "aria-label": "Filters", onchange: apply }, ...fields);
  const note = element("p.quiet.note", {}, "The daemon has no store, so this reaches back only a few hundred events.");

  function offerChoices({ streams }) {
    const all = (names, label) => [["", label], ...[...new Set(names)].map((text) => [text, text])];
    offer(stream, all(streams.map((one) => one.name), "All cameras"));
    const shapes = streams.filter((one) => !stream.value || one.name === stream.value).flatMap((one) => one.shapes);
    offer(name, all(shapes.filter((shape) => shape.kind !== "mask").map((shape) => shape.name), "Any"));
  }

  function apply() {
    offerChoices(daemon.state);
    const start = day.value && new Date(`${day.value}T00:00`);
    const range = start && { since: start / 1000, until: start.setDate(start.getDate() + 1) / 1000 };
    list.filter({ kind: kind.value, stream: stream.value, name: name.value, ...range });
  }

  daemon.watch((state) => {
    offerChoices(state);
    note.hidden = state.store;
  });
  return element("div.column", {}, filters, element("section.card", { "aria-label": "Events" }, list.root), note);
}
