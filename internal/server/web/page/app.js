// Signs in, picks the view that the address names, and keeps it fresh.
import * as api from "./api.js";
import { h, patch } from "./dom.js";
import { capital, count, dateTime, plural, sum } from "./format.js";
import { empty, name } from "./parts.js";
import { current, href, refresh } from "./route.js";
import { aside, countAside } from "./views/aside.js";
import { conflicts } from "./views/conflicts.js";
import { device } from "./views/device.js";
import { devices } from "./views/devices.js";
import { flows } from "./views/flows.js";
import { links } from "./views/links.js";
import { login } from "./views/login.js";
import { overview } from "./views/overview.js";

const VIEWS = new Map(Object.entries({ "": overview, devices, device, flows, links, conflicts, aside }));

// A slow node or link is given SPARING times as long to rest as it took to answer.
const PAUSE = 3000;
const SPARING = 10;

const header = document.querySelector("header");
const main = document.querySelector("main");
let status, statusAt, timer, shown;
let latest = 0;

function navigation(view) {
  const tab = (target, label, alerts) =>
    h("a", { href: href(target), "aria-current": (view === "device" ? "devices" : view) === target && "page" },
      label, alerts > 0 && h("span.tally", count(alerts)));
  return h("div.bar",
    h("a.brand", { href: href("") }, h("img", { src: "-/page/icon.svg", alt: "" }), "Syncline", status && h("span.node", name(status.node))),
    status && [
      h("nav.tabs",
        tab("", "Overview", status.problems.length),
        tab("devices", "Devices"),
        tab("flows", "Flows"),
        tab("links", "Sync & sinks"),
        tab("conflicts", "Conflicts", sum(status.collections, (c) => c.conflicts)),
        tab("aside", "Set aside", countAside(status))),
      h("button.quiet", { type: "button", onclick: () => api.signOut().catch(() => {}).then(refresh) }, "Sign out"),
    ]);
}

function show(view, content, notice) {
  patch(header, [navigation(view), notice && h("p.notice", { role: "alert" }, notice)]);
  if (content) patch(main, h("div", { "data-key": view }, content));
  if (content && view !== shown) scrollTo(0, 0);
  shown = view;
  main.classList.toggle("stale", Boolean(notice));
  const problems = status?.problems.length ? `${plural(status.problems.length, "problem")} · ` : "";
  document.title = status ? `${problems}${status.node} · Syncline` : "Syncline";
}

function showLogin(reason) {
  status = undefined;
  show("login", login(reason));
}

/** Draws the current view. An answer that a later call has overtaken is dropped. */
async function draw({ reuseStatus } = {}) {
  const turn = ++latest;
  const began = performance.now();
  clearTimeout(timer);
  if (!api.token()) return showLogin();
  const { view, query } = current();
  try {
    if (!status || !reuseStatus) [status, statusAt] = [await api.get(["-", "status"]), api.now()];
    const content = await (VIEWS.get(view) ?? overview)(status, query);
    if (turn !== latest) return;
    show(view, content);
  } catch (error) {
    if (turn !== latest) return;
    if (error.status === 401 || error.status === 403) {
      api.forgetToken();
      return showLogin(error.message);
    }
    if (status && (error.status === 0 || error.status >= 500)) {
      show(view, null, `${capital(error.message)} This is how things stood at ${dateTime(statusAt)}. Trying again…`);
    } else {
      show(view, empty("This cannot be shown", capital(error.message)));
    }
  }
  timer = setTimeout(() => document.hidden || draw(), Math.min(Math.max(PAUSE, SPARING * (performance.now() - began)), 60_000));
}

async function follow() {
  const link = location.hash;
  if (link.startsWith("#login=")) {
    history.replaceState(null, "", href(""));
    try {
      await api.signIn(link);
    } catch (error) {
      if (!api.token()) return showLogin(error.message);
    }
  }
  draw({ reuseStatus: true });
}

addEventListener("hashchange", follow);
addEventListener("amend", () => draw({ reuseStatus: true }));
addEventListener("refresh", () => draw());
document.addEventListener("visibilitychange", () => document.hidden || !api.token() || draw());
follow();
