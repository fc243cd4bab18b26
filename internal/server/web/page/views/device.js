import { call, get, getExact, now } from "../api.js";
import { h } from "../dom.js";
import { count, dateTime, duration, json, plural, when } from "../format.js";
import { action, badge, card, chips, empty, errorText, facts, heading, select } from "../parts.js";
import "../plot.js";
import { amend, href } from "../route.js";
import { deviceName, period } from "./devices.js";

const HOUR = 3600_000;
const RANGES = new Map([["1h", HOUR], ["6h", 6 * HOUR], ["24h", 24 * HOUR], ["7d", 168 * HOUR], ["30d", 720 * HOUR], ["1y", 8760 * HOUR]]);

const MEANINGS = {
  late: "Its next reading is overdue.",
  silent: "The platform answers, but has nothing new from this device.",
  unreachable: "Its queries fail, so nothing is known of the device itself.",
  waiting: "It has yet to be asked for all its readings.",
  retired: "It has been retired, so it is not asked. To ask it again, run syncline device retire with --undo.",
};

export async function device(_, query) {
  const { source, name = "" } = query;
  const path = ["-", "sources", source];
  const [d] = (await get([...path, "devices"], { device: name })).devices;
  const back = h("a.back", { href: href("devices", { source }) }, "← ", source);
  if (!d) return [back, card(null, empty("The source lists no such device"))];

  // Where one request serves all devices, the readings say which there are.
  const stored = name === "" ? await get([...path, "stored-devices"]) : [name];
  const plotted = query.of ?? stored[0] ?? "";
  const range = RANGES.has(query.range) ? query.range : usualRange(d);
  const to = now(), from = to - RANGES.get(range);
  const series = await getExact([...path, "series"], { device: plotted, field: query.field, from: new Date(from).toISOString() });
  const pollNow = () => call("POST", [...path, "poll"], { body: { devices: name ? [name] : [] } }).then(() => "A query is on its way.");
  return [
    back,
    heading(deviceName(name), badge(d.state), h("span.spacer"), d.state !== "retired" && action("Query now", pollNow)),
    card(null, MEANINGS[d.state] && h("p.lead", MEANINGS[d.state]), summary(d)),
    card([
      h("div.row",
        stored.length > 1 && select("Device", stored, plotted, (of) => amend({ of, field: null })),
        series.fields.length > 0 ? select("Field", series.fields, series.field, (field) => amend({ field })) : h("h2", "Readings")),
      chips("Range", [...RANGES.keys()].map((r) => ({ label: r, href: href("device", { ...query, range: r }), chosen: r === range }))),
    ], plot(series, d, from, to)),
    series.last && card([h("h2", "Last reading"), h("span.faint", dateTime(series.last.time))], h("pre", json(series.last.values))),
  ];
}

/** The shortest range that shows a good many readings. */
function usualRange(d) {
  const wanted = now() - Date.parse(d.newest ?? new Date(now())) + 100_000 * (d.period ?? 600);
  return [...RANGES].find(([, span]) => span >= wanted)?.[0] ?? "1y";
}

const summary = (d) => [
  facts(
    ["Last reading", when(d.newest)],
    ["Learned period", period(d), d.cadence > 1.5 * d.period && h("span.note", `uploads every ${duration(d.cadence)}`)],
    ["Last query", when(d.lastQuery)],
    ["Next query", when(d.nextQuery, "none"), h("span.note", d.why)],
    ["Priority", d.priority, d.maxLag && h("span.note", `asked at least every ${duration(d.maxLag)}`)],
    ["History", d.missing ? "incomplete" : d.backlog > 0 ? `${duration(d.backlog)} to fetch` : "fetched",
      d.missing && h("span.note", d.missing.cause), d.gaps > 0 && h("span.note", `looking again at ${plural(d.gaps, "gap")}`)]),
  d.failure && h("p.lead", "Failing since ", when(d.failure.since), ":", errorText(d.failure.error)),
];

function plot(series, d, from, to) {
  if (series.points.length === 0) {
    return series.last ? empty("Nothing to plot", "These readings have no such number.") : empty("No readings in this range", "Try a longer one.");
  }
  const points = series.points.map(([time, value]) => [time, Number(value.rawJSON ?? value)]);
  const overdue = ["late", "silent"].includes(d.state) && d.device !== "" && !series.cutAt ? [[points.at(-1)[0], to]] : [];
  const gaps = [...series.gaps, ...overdue];
  return [
    h("reading-plot", { role: "img", "aria-label": `Plot of ${series.field}`, series: { field: series.field, points, gaps, from, to } }),
    h("p.key.card-foot",
      h("span.faint", plural(series.readings, "reading"), series.cutAt && `, up to ${dateTime(series.cutAt)}: there are too many to go on`),
      gaps.length > 0 ? h("span.swatch.gap", plural(series.gapCount + overdue.length, "gap"), series.gapCount > series.gaps.length && `, the longest ${count(series.gaps.length)} shaded`) : h("span.faint", "no gaps"),
      h("span.spacer"),
      h("span.faint.pointer-only", "Drag to zoom, double-click to go back")),
  ];
}
