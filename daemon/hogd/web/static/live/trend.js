// Recent crossings or entries, of one line or zone. It needs no store.

import { BarChart } from "../shared/bars.js";
import { daemon } from "../shared/daemon.js";
import { element, offer } from "../shared/dom.js";
import { clock, number } from "../shared/format.js";
import { getJson, repeat } from "../shared/net.js";

const SPANS = [["30 1", "30 min"], ["360 10", "6 hours"], ["1440 30", "24 hours"]];

export function trend() {
  const chart = new BarChart("Recent counts");
  const subject = element("select", { id: "trend-subject", "aria-label": "What to count", onchange: update });
  const span = element("select", { "aria-label": "Time span", onchange: update });
  offer(span, SPANS);
  const root = element("section.card.trend", {}, element("div.bar", {}, subject, span), chart.root);

  async function load() {
    const asked = subject.value + span.value;
    if (!subject.value || !root.offsetParent) return;
    const [minutes, minutesEach] = span.value.split(" ");
    const { start, step, series } = await getJson("api/counts", { minutes, step: minutesEach });
    if (asked !== subject.value + span.value) return;
    const [stream, kind, name] = JSON.parse(subject.value);
    const slots = Array.from({ length: minutes / minutesEach }, (_, index) => ({ label: clock(start + index * step) }));
    const words = kind === "line" ? daemon.directions(stream, name) : { "": "entered" };
    const sums = Object.entries(words).map(([direction, word]) => {
      const rows = series.filter((row) => row.stream === stream && row.name === name && row.direction === direction);
      const values = slots.map((_, index) => rows.reduce((sum, row) => sum + row.counts[index], 0));
      return { name: word, values, summary: number(values.reduce((sum, value) => sum + value)) };
    });
    chart.show(slots, sums);
  }

  function update() {
    load().catch(() => {}); // The banner tells of a daemon that does not answer.
  }

  daemon.watch(({ streams }) => {
    const chosen = subject.value;
    const optionsOf = (kind) =>
      streams.flatMap(({ name: stream, shapes }) =>
        shapes
          .filter((shape) => shape.kind === kind)
          .map(({ name }) => [JSON.stringify([stream, kind, name]), `${stream}: ${name}`]),
      );
    offer(subject, [...optionsOf("line"), ...optionsOf("zone")]);
    root.hidden = !subject.value;
    if (subject.value !== chosen) queueMicrotask(update);
  });
  repeat(load, () => 2000);
  return root;
}
