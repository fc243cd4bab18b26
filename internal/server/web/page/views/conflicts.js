import { call, getExact } from "../api.js";
import { h } from "../dom.js";
import { count, dateTime, json } from "../format.js";
import { action, badge, card, chips, empty, heading, name } from "../parts.js";
import { href } from "../route.js";

const PAGE = 20;
const MOST_LINES = 400;

export async function conflicts({ collections }, query) {
  const troubled = collections.filter((c) => c.conflicts > 0);
  if (troubled.length === 0) {
    return card(null, empty("No conflicts", "When two nodes change a record without having seen each other's change, both versions wait here."));
  }
  const collection = (troubled.find((c) => c.name === query.collection) ?? troubled[0]).name;
  const after = collection === query.collection ? query.after : undefined;
  const page = await getExact([collection, "conflicts"], { after, limit: PAGE });
  return [
    heading("Conflicts", chips("Collection", troubled.map((c) => (
      { label: `${c.name} · ${count(c.conflicts)}`, href: href("conflicts", { collection: c.name }), chosen: c.name === collection })))),
    h("p.faint", "Every node shows the same version until you choose. Your choice reaches the others with the next sync."),
    page.conflicts.map((conflict) => conflictCard(collection, conflict)),
    h("div.row",
      after && h("a.button", { href: href("conflicts", { collection }) }, "First page"),
      page.more && h("a.button", { href: href("conflicts", { collection, after: page.cursor }), onclick: () => scrollTo(0, 0) }, "Next page")),
  ];
}

function conflictCard(collection, { id, state, versions }) {
  const texts = versions.map((version) => (version.deleted ? [] : json(version.data).split("\n")));
  const bare = (line) => line.replace(/,$/, "");
  const sets = texts.map((lines) => new Set(lines.map(bare)));
  const differs = (line) => sets.some((set) => set.size > 0 && !set.has(bare(line)));
  const keep = (version) => () =>
    call("POST", [collection, "resolve"], { body: { id, seen: state, ...(version.deleted ? { deleted: true } : { keep: version.fingerprint }) } })
      .then(() => `Resolved ${id}.`);
  const side = (version, i) =>
    h("div.version",
      h("div.row", badge(version.status), h("span.faint", `${dateTime(version.updatedAt)} · priority ${version.priority}`)),
      version.deleted ? h("pre.faint", "Deleted") : lines(texts[i], differs),
      action(version.deleted ? "Keep it deleted" : "Keep this version", keep(version), { primary: i === 0 }));
  // The key gives a changed conflict new buttons, so that a click begun on the old ones does nothing.
  return h("section.card", { "data-key": `${state} ${id}` }, h("div.card-head", h("h2", name(id))), h("div.versions", versions.map(side)));
}

/** Of a long record, shows only what differs. */
function lines(all, differs) {
  const shown = all.length > MOST_LINES ? all.filter(differs).slice(0, MOST_LINES) : all;
  return h("pre",
    shown.map((line) => h(differs(line) ? "mark" : "span", line + "\n")),
    shown !== all && h("span.faint", `… and ${count(all.length - shown.length)} more lines`));
}
