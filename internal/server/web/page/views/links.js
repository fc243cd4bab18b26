// Peers, edges and sinks: everywhere that records go.
import { h } from "../dom.js";
import { count, plural, sum, when } from "../format.js";
import { badge, card, empty, errorText, heading, name, table } from "../parts.js";
import { amend, href } from "../route.js";

const MOST_EDGES = 100;

export const peerState = (p) => (p.error || p.stopped ? "failing" : p.following ? "following" : "not connected");
export const edgeState = (e) => (e.following ? "following" : e.lastContact ? "away" : "never seen");
export const sinkState = (s) => (s.failingSince ? "failing" : s.backlog > 0 ? "delivering" : "up to date");

export const backlog = (parts) => (parts.some((p) => p.backlogAtMost) ? "up to " : "") + count(sum(parts, (p) => p.backlog));

const titled = (title, note, error) => [name(title), note && h("span.note", name(note)), errorText(error)];
const setAside = (n) => (n > 0 ? h("a", { href: href("aside") }, count(n)) : h("span.faint", 0));
const behind = (collections) => h("span.note", collections.filter((c) => c.backlog > 0).map((c) => c.name).join(", "));

export function links({ peers, edges, sinks }, { search = "" }) {
  if (peers.length + edges.length + sinks.length === 0) {
    return card(null, empty("Records go nowhere from here", "Add ", h("code", "peers"), " or ", h("code", "sinks"), " to the configuration, or give another node a token."));
  }
  return [
    heading("Sync & sinks"),
    peers.length > 0 && card([h("h2", "Peers"), h("span.faint", "Nodes that this one dials")], table(peers,
      ["Peer", (p) => titled(p.name, p.url !== p.name && p.url, p.error), "main"],
      ["State", (p) => badge(peerState(p))],
      ["Last success", (p) => when(p.lastSuccess)],
      ["To send", (p) => [backlog([p]), behind(p.collections)], "number"],
      ["Set aside", (p) => setAside(p.refused), "number"])),
    edges.length > 0 && edgesCard(edges, search),
    sinks.length > 0 && card([h("h2", "Sinks"), h("span.faint", "Systems that this node delivers to")], table(sinks,
      ["Sink", (s) => titled(s.name, `${s.collection} → ${s.destination}`, s.failingSince && s.lastError), "main"],
      ["State", (s) => badge(sinkState(s))],
      ["Last success", (s) => when(s.lastSuccess)],
      ["Waiting", (s) => [count(s.backlog), s.waitingSince && h("span.note", "oldest ", when(s.waitingSince))], "number"],
      ["Set aside", (s) => setAside(s.setAside), "number"])),
  ];
}

/** Those that have been away longest come first. */
function edgesCard(edges, search) {
  const rank = (edge) => ["away", "following", "never seen"].indexOf(edgeState(edge));
  const found = edges
    .filter((edge) => `${edge.name} ${edge.node ?? ""}`.toLowerCase().includes(search.toLowerCase()))
    .sort((a, b) => rank(a) - rank(b) || (rank(a) === 0 ? Date.parse(a.lastContact) - Date.parse(b.lastContact) : 0));
  const oninput = ({ target }) => amend({ search: target.value || null });
  return card([
    h("h2", "Edges"),
    edges.length > 10 ? h("input", { type: "search", placeholder: "Search edges", "aria-label": "Search edges", value: search, oninput }) : h("span.faint", "Nodes that dial this one"),
  ],
  table(found.slice(0, MOST_EDGES),
    ["Edge", (e) => titled(e.name, [e.node, e.address, e.version].filter(Boolean).join(" · ")), "main"],
    ["State", (e) => badge(edgeState(e))],
    ["Last contact", (e) => when(e.lastContact)],
    ["Yet to receive", (e) => [backlog(e.collections), behind(e.collections)], "number"],
    ["Refused", (e) => count(sum(e.collections, (c) => c.refused ?? 0)), "number"]),
  found.length > MOST_EDGES && h("p.card-foot.faint", `${MOST_EDGES} of ${plural(found.length, "edge")}`));
}
