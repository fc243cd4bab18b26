// What several views are made of.
import { h } from "./dom.js";
import { capital } from "./format.js";
import { refresh } from "./route.js";

const TONES = {
  online: "good", succeeded: "good", following: "good", "up to date": "good", shown: "good",
  late: "warn", interrupted: "warn", "past deadline": "warn",
  silent: "bad", failed: "bad", failing: "bad", "intake paused": "bad",
  unreachable: "odd",
  running: "busy", delivering: "busy",
};

export const tone = (state) => TONES[state] ?? "idle";

export const badge = (state) => h("span.badge", { class: tone(state) }, state);

/** Shows a name that someone else chose, which cannot then reorder the text around it. */
export const name = (text) => h("bdi", text);

export const card = (title, ...body) => h("section.card", title && h("div.card-head", typeof title === "string" ? h("h2", title) : title), body);

export const heading = (title, ...beside) => h("div.heading", h("h1", title), beside);

export const empty = (title, ...hint) => h("div.empty", h("strong", title), h("p", hint));

export const errorText = (text) => text && h("span.error-text", text);

/** Shows pairs of a label and a value. */
export const facts = (...pairs) => h("dl.facts", pairs.filter(Boolean).map(([label, ...value]) => h("div", h("dt", label), h("dd", value))));

/** Shows rows under columns of [title, cell, class]. On a phone each row becomes a block, with the titles as labels. */
export const table = (rows, ...columns) =>
  h("table",
    h("thead", h("tr", columns.map(([title, , kind]) => h("th", { class: kind, scope: "col" }, title)))),
    h("tbody", rows.map((row) => h("tr", columns.map(([title, cell, kind]) => h("td", { class: kind, "data-label": title }, [cell(row)]))))));

/** Shows links of which one is the current choice. Each is {label, href, chosen}. */
export const chips = (label, choices) =>
  h("nav.chips", { "aria-label": label }, choices.map((c) => h("a", { href: c.href, "aria-current": c.chosen && "true" }, c.label)));

export const select = (label, options, chosen, choose) =>
  h("select", { "aria-label": label, onchange: (event) => choose(event.target.value) },
    options.map((option) => h("option", { value: option, selected: option === chosen }, option)));

let toastTimer;

export function toast(text, kind = "good") {
  const element = Object.assign(document.getElementById("toast"), { textContent: text, className: kind });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), kind === "good" ? 4000 : 10_000);
}

/** A button that does something to the node, and shows the sentence that run returns. With a question, it asks first. */
export function action(label, run, { question, primary } = {}) {
  async function onclick({ currentTarget: button }) {
    if (question && !confirm(question)) return;
    button.disabled = true;
    try {
      toast(await run());
    } catch (error) {
      toast(capital(error.message), "bad");
    }
    button.disabled = false;
    refresh();
  }
  return h("button", { type: "button", class: primary && "primary", onclick }, label);
}
