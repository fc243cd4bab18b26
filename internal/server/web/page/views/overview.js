import { h } from "../dom.js";
import { bytes, capital, count, plural, sum, when } from "../format.js";
import { badge, card, empty, name, table, tone } from "../parts.js";
import { href } from "../route.js";
import { STATES } from "./devices.js";
import { runState } from "./flows.js";
import { backlog, edgeState, peerState, sinkState } from "./links.js";

export function overview(status) {
  const { sources, flows, peers, edges, sinks, collections, disk } = status;
  const idle = [sources, flows, peers, edges, sinks, collections].every((list) => list.length === 0);
  return [
    verdict(status),
    idle && card(null, empty("This node has nothing to do yet", "Draft a source with ", h("code", "syncline init URL"), ", or sync another node with this one.")),
    h("div.tiles", sources.map(sourceTile), flows.map(flowTile), peers.map(peerTile), edges.length > 0 && edgesTile(edges), sinks.map(sinkTile), disk && diskTile(disk)),
    collections.length > 0 && card("Collections", table(collections,
      ["Collection", (c) => c.name, "main"],
      ["Records", (c) => count(c.records), "number"],
      ["Size", (c) => bytes(c.bytes), "number"],
      ["Conflicts", (c) => (c.conflicts ? h("a", { href: href("conflicts", { collection: c.name }) }, count(c.conflicts)) : h("span.faint", 0)), "number"],
      ["Changed", (c) => when(c.changedAt), "number"])),
  ];
}

function verdict({ problems, serving }) {
  const well = problems.length === 0;
  return h("section.card.verdict", { class: well ? "good" : "bad" },
    h("div.verdict-head",
      h("span.mark", { "aria-hidden": "true" }, well ? "✓" : "!"),
      h("h1", well ? "All is well" : `${plural(problems.length, "thing needs", "things need")} attention`),
      h("span.faint", serving ? "serve is running" : "serve is not running")),
    !well && h("ul.problems", problems.map(problem)));
}

function problem({ subject, message, advice }) {
  const target = whereToLook(subject, message);
  return h("li",
    h("div", h("strong", name(capital(subject))), ": ", name(message), advice && h("p.advice", withCommands(advice))),
    target && h("a.button", { href: target }, "Show"));
}

const withCommands = (advice) => advice.split(/(syncline .*?(?=\. |\.?$| on the ))/).map((part, i) => (i % 2 ? h("code", part) : part));

function whereToLook(subject, message) {
  const [, kind, named] = subject.match(/^(\S*) ?(.*)$/s);
  if (/^[\d,]+ \w+ (is|are) set aside/.test(message)) return href("aside");
  switch (kind) {
    case "source": return href("devices", { source: named, state: message.endsWith(" silent") ? "silent" : undefined });
    case "flow": return href("flows", { name: named });
    case "peer": case "edge": case "sink": return href("links");
    case "collection": return message.endsWith("in conflict") && href("conflicts", { collection: named });
  }
}

const tile = (kind, title, target, state, ...body) =>
  h(target ? "a.card.tile" : "div.card.tile", { href: target }, h("div.tile-head", h("div", h("span.kind", kind), h("h2", name(title))), state && badge(state)), body);

const line = (label, value) => h("p.line", h("span.faint", label), h("span", [value]));

function breakdown(counts) {
  const present = counts.filter(([, n]) => n > 0);
  return [
    h("div.meter", present.map(([state, n]) => h("span", { class: tone(state), style: { flexGrow: n } }))),
    h("p.key", present.map(([state, n]) => h("span.dot", { class: tone(state) }, `${count(n)} ${state}`))),
  ];
}

const sourceTile = (s) =>
  tile("Source", s.name, href("devices", { source: s.name }), s.downSince && "unreachable",
    breakdown(STATES.map((state) => [state, s.states[state]])),
    line("Newest reading", when(s.newest, "none yet")),
    line("Next query", when(s.nextQuery, "none")),
    (s.history < 0.995 || s.incomplete > 0) && line("History fetched", `${Math.floor(100 * s.history)}%`));

const flowTile = (f) =>
  tile("Flow", f.name, href("flows", { name: f.name }), f.last && runState(f.last),
    line("Last run", when(f.last?.startedAt)),
    line("Runs", count(f.runs)),
    line("Failed", count(f.failures)));

const peerTile = (p) =>
  tile("Peer", p.name, href("links"), peerState(p), line("Last success", when(p.lastSuccess)), line("To send", backlog([p])));

const edgesTile = (edges) =>
  tile("Edges", plural(edges.length, "node dials in", "nodes dial in"), href("links"), null,
    breakdown(["following", "away", "never seen"].map((state) => [state, sum(edges, (edge) => edgeState(edge) === state)])));

const sinkTile = (s) =>
  tile("Sink", s.name, href("links"), sinkState(s), line("Last success", when(s.lastSuccess)), line("Waiting", count(s.backlog)));

const diskTile = ({ free, total, paused }) =>
  tile("Disk", `${bytes(free)} free`, null, paused && "intake paused",
    h("div.meter", h("span", { class: paused ? "bad" : "busy", style: { flexGrow: total - free } }), h("span.unused", { style: { flexGrow: free } })),
    line("Used", `${bytes(total - free)} of ${bytes(total)}`));
