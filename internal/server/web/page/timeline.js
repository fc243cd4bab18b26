// When each service of a run waited, held a lock and executed.
import { h } from "./dom.js";
import { duration } from "./format.js";

const PHASES = [
  ["wait", "Waiting for a lock", (s) => [s.readLock - s.readWait, s.readLock]],
  ["read", "Read lock", (s) => [s.readLock, s.readUnlock]],
  ["execute", "Executing, with no lock", (s) => [s.readUnlock, s.execDone]],
  ["wait", "Waiting for a lock", (s) => [s.execDone, s.writeLock]],
  ["write", "Write lock", (s) => [s.writeLock, s.writeUnlock]],
];

export function timeline(run) {
  const showDeadline = run.deadline < 2 * run.total;
  const end = Math.max(run.total, showDeadline ? run.deadline : 0, 0.001);
  const percent = (seconds) => `${(100 * seconds) / end}%`;
  const bars = (service) => PHASES.map(([kind, label, span]) => {
    const [from, to] = span(service);
    return to > from && h("span", { class: kind, title: `${label}: ${duration(to - from)}`, style: { left: percent(from), width: percent(to - from) } });
  });
  const deadline = () => showDeadline && h("span.deadline", { style: { left: percent(run.deadline) } });
  return [
    h("div.timeline",
      run.order.map((name) => [h("span.label", { title: name }, name), h("div.track", bars(run.services[name]), deadline())]),
      h("span"),
      h("div.scale", [0, 0.5, 1].map((share) => h("span", share ? duration(share * end) : 0)))),
    h("p.key.card-foot", PHASES.toSpliced(3, 1).map(([kind, label]) => h("span.swatch", { class: kind }, label)), showDeadline && h("span.swatch.limit", "Deadline")),
  ];
}
