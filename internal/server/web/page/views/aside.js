// What a source, a sink or a peer could not take, with the cause.
import { call, get, getExact } from "../api.js";
import { h } from "../dom.js";
import { count, plural, sum, when } from "../format.js";
import { action, card, empty, errorText, heading, name, table } from "../parts.js";

const SHOWN = 50;

export const countAside = ({ sources, sinks, peers }) =>
  sum(sources, (s) => s.aside) + sum(sinks, (s) => s.setAside) + sum(peers, (p) => p.refused);

export async function aside(status) {
  if (countAside(status) === 0) {
    return card(null, empty("Nothing is set aside", "A row that cannot be stored or delivered waits here with the cause, and holds up nothing else."));
  }
  return [
    heading("Set aside"),
    await Promise.all([...status.sources.filter((s) => s.aside > 0).map(sourceCard), ...status.sinks.filter((s) => s.setAside > 0).map(sinkCard)]),
    status.peers.filter((p) => p.refused > 0).map(peerCard),
  ];
}

const asideCard = (title, actions, list, shown, total, hint) =>
  h("section.card", { "data-key": title },
    h("div.card-head", h("h2", name(title)), h("div.row", actions)),
    list,
    h("p.card-foot.faint", shown < total && `The first ${shown} of ${count(total)}. `, hint));

async function sourceCard(source) {
  const path = ["-", "sources", source.name, "aside"];
  const rows = await getExact(path, { limit: SHOWN });
  const retry = async () => {
    const { rows: stored } = await call("POST", [...path, "retry"]);
    if (stored === 0) throw new Error("No row could be stored: the cause is still there.");
    return `Stored ${plural(stored, "row")}.`;
  };
  const drop = async () => `Dropped ${plural((await call("DELETE", path)).rows, "row")}.`;
  return asideCard(`Source ${source.name}`,
    [action("Retry all", retry, { primary: true }), action("Drop all", drop, { question: `Forget ${plural(source.aside, "row")} for good?` })],
    table(rows,
      ["Device", (r) => [name(r.device), errorText(r.cause)], "main"],
      ["Row", (r) => h("code.clipped", JSON.stringify(r.row ?? null).slice(0, 2000)), "wide"],
      ["Set aside", (r) => when(r.at), "number"]),
    rows.length, source.aside, "A retry reads the rows again with the configuration that is running.");
}

async function sinkCard(sink) {
  const path = ["-", "sinks", sink.name];
  const { records } = await get([...path, "aside"], { limit: SHOWN });
  const retry = (query) => async () => `Trying ${plural((await call("POST", [...path, "retry"], { query })).count, "record")} again.`;
  const dismiss = async () => `Dismissed ${plural((await call("POST", [...path, "dismiss"], { query: { all: true } })).count, "record")}.`;
  return asideCard(`Sink ${sink.name}`,
    [action("Retry all", retry(), { primary: true }), action("Dismiss all", dismiss, { question: `Give up delivering ${plural(sink.setAside, "record")}?` })],
    table(records,
      ["Record", (r) => [name(r.id), errorText(r.reason)], "main"],
      ["Set aside", (r) => when(r.at), "number"],
      ["", (r) => action("Retry", retry({ id: r.id })), "number"]),
    records.length, sink.setAside, `The records stay in ${sink.collection} either way.`);
}

const peerCard = (peer) =>
  asideCard(`Peer ${peer.name}`, [],
    table(peer.refusals,
      ["Record", (r) => [name(r.id), errorText(r.reason)], "main"],
      ["Collection", (r) => r.collection],
      ["Direction", (r) => r.direction]),
    peer.refusals.length, peer.refused, "Sync tries them again by itself.");
