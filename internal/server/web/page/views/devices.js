import { get } from "../api.js";
import { h } from "../dom.js";
import { count, duration, plural, sum, when } from "../format.js";
import { badge, card, chips, empty, errorText, heading, name, table, tone } from "../parts.js";
import { amend, href } from "../route.js";

export const STATES = ["online", "late", "silent", "unreachable", "waiting", "retired"];

const PAGE = 50;

/** A source without a list of devices has one, with no name. */
export const deviceName = (device) => name(device || "All devices");

export const period = (d) => (d.period ? duration(d.period) : h("span.faint", "learning"));

export async function devices({ sources }, query) {
  if (sources.length === 0) {
    return card(null, empty("No source is configured", "Draft one from a platform's address with ", h("code", "syncline init URL"), "."));
  }
  const { source = sources[0].name, search, state, after } = query;
  const page = await get(["-", "sources", source, "devices"], { search, state, after, limit: PAGE });
  const here = (changes) => href("devices", { source, search, state, ...changes });
  const stateChip = (s) => ({ label: h("span.dot", { class: tone(s) }, `${count(page.states[s] ?? 0)} ${s}`), href: here({ state: s }), chosen: s === state });
  return [
    heading("Devices", chips("Source", sources.map((s) => ({ label: s.name, href: href("devices", { source: s.name }), chosen: s.name === source })))),
    card([
      h("input", { type: "search", placeholder: "Search by name", "aria-label": "Search by name", value: search, oninput: onSearch }),
      chips("State", [
        { label: `All ${count(sum(Object.values(page.states), Number))}`, href: here({ state: null }), chosen: !state },
        ...STATES.filter((s) => page.states[s] || s === state).map(stateChip),
      ]),
    ],
    page.devices.length === 0 ? empty("No device matches", "Try part of a name, or another state.") : list(source, page.devices),
    (page.more || after) && h("div.card-foot",
      h("span.faint", `${page.devices.length} of ${plural(page.total, "device")}`),
      after && h("a.button", { href: here() }, "First page"),
      page.more && h("a.button", { href: here({ after: page.devices.at(-1).device }), onclick: () => scrollTo(0, 0) }, "Next page"))),
  ];
}

let typing;

function onSearch({ target }) {
  clearTimeout(typing);
  typing = setTimeout(() => target.isConnected && amend({ search: target.value || null, after: null }), 120);
}

const list = (source, rows) =>
  table(rows,
    ["Device", (d) => [h("a", { href: href("device", { source, name: d.device }) }, deviceName(d.device)), errorText(d.failure?.error)], "main"],
    ["State", (d) => badge(d.state)],
    ["Last reading", (d) => when(d.newest)],
    ["Period", period],
    ["Next query", (d) => [when(d.nextQuery, "none"), h("span.note", d.why)], "roomy"]);
