export const number = (value) => value.toLocaleString();

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const measure = (value, unit) => `${value}\u00a0${unit}`; // No line breaks between them.

export function duration(seconds) {
  if (seconds < 100) return measure(seconds < 10 ? seconds.toFixed(1) : Math.round(seconds), "s");
  if (seconds < 6000) return measure(Math.round(seconds / 60), "min");
  return seconds < 172_800 ? measure(Math.round(seconds / 3600), "h") : measure(Math.round(seconds / 86_400), "days");
}

export const clock = (time) => new Date(time * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

// The date is left out for today.
export function moment(time) {
  const date = new Date(time * 1000);
  if (date.toDateString() === new Date().toDateString()) return date.toLocaleTimeString();
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString([], { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
