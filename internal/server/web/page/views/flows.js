import { call, get } from "../api.js";
import { h } from "../dom.js";
import { duration, when } from "../format.js";
import { graph } from "../graph.js";
import { action, badge, card, chips, empty, errorText, facts, heading, name, table } from "../parts.js";
import { href } from "../route.js";
import { timeline } from "../timeline.js";

export const runState = (run) => (run.status === "succeeded" && run.missedDeadline ? "past deadline" : run.status);

export async function flows(status, query) {
  if (status.flows.length === 0) {
    return [card(null, empty("No flow is configured", "A flow is a graph of services that work on the collections, under locks.")), locks(status.locks)];
  }
  const flow = query.name ?? status.flows[0].name;
  const path = ["-", "flows", flow];
  const { runs } = await get([...path, "runs"], { limit: query.runs ?? 10 });
  // The last run to have ended keeps the picture still while another is under way.
  const number = query.run ?? (runs.find((run) => run.status !== "running") ?? runs[0])?.run;
  const run = number && await get([...path, "runs", number]);
  const { partitions, services } = run || await get([...path, "plan"]);
  const here = (changes) => href("flows", { ...query, name: flow, ...changes });
  return [
    heading("Flows",
      chips("Flow", status.flows.map((f) => ({ label: f.name, href: href("flows", { name: f.name }), chosen: f.name === flow }))),
      h("span.spacer"),
      action("Run now", () => call("POST", [...path, "runs"]).then(() => "A run has been asked for."))),
    card("Services", graph(partitions, services)),
    run ? runCard(run, query.run && here({ run: null })) : card(null, empty("It has not run yet")),
    runs.length > 0 && card("Runs",
      table(runs,
        ["Run", (r) => [h("a", { href: here({ run: r.run }), onclick: () => scrollTo(0, 0) }, `Run ${r.run}`), errorText(r.error)], "main"],
        ["State", (r) => badge(runState(r))],
        ["Started", (r) => when(r.startedAt)],
        ["Trigger", (r) => r.trigger],
        ["Took", (r) => duration(r.total), "number"]),
      runs.length === Number(query.runs ?? 10) && runs.at(-1).run > 1 && h("div.card-foot", h("a.button", { href: here({ runs: 5 * runs.length }) }, "Older runs"))),
    locks(status.locks),
  ];
}

const runCard = (run, latest) =>
  card([h("div.row", h("h2", `Run ${run.run}`), badge(runState(run))), latest && h("a", { href: latest }, "Follow the latest")],
    facts(
      ["Started", when(run.startedAt)],
      ["Took", duration(run.total), run.deadline && h("span.note", `deadline ${duration(run.deadline)}`)],
      ["Waiting for locks", duration(run.sync)],
      ["Holding locks", duration(run.io)],
      ["Mechanism", run.mechanism]),
    timeline(run),
    run.order.map((service) => remarks(run.services[service])));

function remarks({ name: service, error, log, skipped }) {
  const lines = [log, ...(skipped?.records ?? []).map((r) => `Skipped ${r.collection}/${r.id}: ${r.reason}`)].filter(Boolean);
  return (error || lines.length > 0) && h("details", { open: Boolean(error), "data-key": service },
    h("summary", h("strong", service), errorText(error)),
    lines.length > 0 && h("pre", lines.join("\n")));
}

const processes = (all) => name((all ?? []).map((p) => `${p.command ?? "a process"} ${p.pid ?? ""} (${p.mode})`).join(", ") || "nobody");

const locks = (held) =>
  held?.length > 0 && card("Locks held now",
    table(held, ["Collection", (l) => l.collection, "main"], ["Held by", (l) => processes(l.holders)], ["Waiting", (l) => processes(l.waiters)]));
