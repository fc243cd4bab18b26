// Numbers and times, as people read them.
import { now } from "./api.js";
import { h } from "./dom.js";

export const count = (n) => n.toLocaleString("en");

export const plural = (n, one, many = one + "s") => `${count(n)} ${n === 1 ? one : many}`;

export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const json = (value) => JSON.stringify(value, null, 2);

const figures = (n) => Number(n.toPrecision(n < 100 ? 2 : 3));

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 4);
  return `${figures(n / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

const UNITS = [[86400, "d", 2], [3600, "h", 1], [60, "min", 1], [1, "s", 1]];

/** Spells seconds in the largest unit that suits them. */
export function duration(seconds, round = figures) {
  const [size, unit] = UNITS.find(([size, , least]) => seconds >= size * least) ?? [0.001, "ms"];
  return `${round(seconds / size)}\u00a0${unit}`;
}

export const dateTime = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** Shows a time as "3 min ago" or "in 5 s", and in full on hover. */
export function when(time, otherwise = "never") {
  if (!time) return h("span.faint", otherwise);
  const seconds = (Date.parse(time) - now()) / 1000;
  const length = duration(Math.abs(seconds), Math.round);
  return h("time", { datetime: time, title: dateTime(time) }, Math.abs(seconds) < 1 ? "now" : seconds < 0 ? `${length} ago` : `in ${length}`);
}
