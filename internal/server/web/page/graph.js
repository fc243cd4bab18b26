// A flow's services in a column for each partition, with an arrow from each predecessor.
import { h, svg } from "./dom.js";
import { tone } from "./parts.js";

const WIDTH = 156, HEIGHT = 48, ACROSS = 204, DOWN = 64, TOP = 28;
const LONGEST_NAME = 19;

/** Draws partitions (lists of names) of services (by name, with their status if they have run). */
export function graph(partitions, services) {
  const rows = Math.max(...partitions.map((names) => names.length));
  const places = new Map(partitions.flatMap((names, column) =>
    names.map((name, row) => [name, { x: 1 + column * ACROSS, y: TOP + (row + (rows - names.length) / 2) * DOWN }])));
  const width = (partitions.length - 1) * ACROSS + WIDTH + 2, height = TOP + rows * DOWN;
  return h("div.graph", svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The services, by partition" },
    partitions.map((_, i) => svg("text.kind", { x: i * ACROSS + WIDTH / 2, y: 12, "text-anchor": "middle" }, `Partition ${i + 1}`)),
    [...places].map(([name, to]) => (services[name].after ?? []).map((before) => arrow(places.get(before), to))),
    [...places].map(([name, at]) => box(services[name], at))));
}

function arrow(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x - 2, to.y + HEIGHT / 2];
  const bend = (ACROSS - WIDTH) / 2;
  // One that skips a partition bows, to stay clear of the services there.
  const bow = x2 - x1 > ACROSS && Math.abs(y2 - y1) < HEIGHT ? HEIGHT : 0;
  return svg("path.arrow", { d: `M${x1} ${y1}C${x1 + bend} ${y1 + bow} ${x2 - bend} ${y2 + bow} ${x2 - 6} ${y2}H${x2}m-5 -4l5 4l-5 4` });
}

const box = ({ name, class: kind, status, writes }, { x, y }) =>
  svg("g.service", { class: tone(status), transform: `translate(${x} ${y})` },
    svg("title", `${name} writes ${writes}`),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("circle", { cx: 14, cy: 33, r: 3.5 }),
    svg("text.name", { x: 10, y: 19 }, name.length > LONGEST_NAME ? name.slice(0, LONGEST_NAME - 1) + "…" : name),
    svg("text.detail", { x: 23, y: 37 }, status ? `${kind} · ${status}` : kind));
