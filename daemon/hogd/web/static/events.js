import { address, byId, element } from "./common.js";

const who = ({ label, track }) => `${label} ${track}`;
const duration = (seconds) => (seconds < 100 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`);

const SENTENCES = {
  line_crossed: (event) => `${who(event)} crossed ${event.line} to the ${event.direction}`,
  zone_entered: (event) => `${who(event)} entered ${event.zone}`,
  zone_left: (event) => `${who(event)} left ${event.zone} after ${duration(event.dwell)}`,
  loitering: (event) => `${who(event)} has been in ${event.zone} for ${duration(event.dwell)}`,
};
const TROUBLE = /^(loitering|camera_(?!recovered))/;

let shown = "";

export function showEvents(events, withSnapshots) {
  // Left alone while nothing is new, so that text in it can be selected.
  const latest = JSON.stringify([events[0], events.length, withSnapshots, new Date().getDate()]);
  if (latest === shown) return;
  shown = latest;
  byId("events").replaceChildren(...events.map((event) => row(event, withSnapshots)));
}

function row(event, withSnapshot) {
  const { stream, run, seq, type } = event;
  const moment = new Date(event.time * 1000);
  const today = moment.toDateString() === new Date().toDateString();
  const time = today
    ? moment.toLocaleTimeString()
    : moment.toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
  const sentence = SENTENCES[type]?.(event) ?? type.replaceAll("_", " ");
  const link = { href: address("api/snapshot", { stream, run, seq }), target: "_blank" };
  return element(
    "li",
    { className: TROUBLE.test(type) ? "trouble" : "" },
    element("time", { className: "quiet", dateTime: moment.toISOString() }, time),
    element("span", {}, element("b", {}, stream), ` ${sentence}`),
    withSnapshot ? element("a", link, "picture") : "",
  );
}
