// The address holds all of a view's state, as #/devices?search=dam, so any view can be bookmarked.
import { queryString } from "./api.js";

export const href = (view, query) => `#/${view}${queryString(query)}`;

export function current() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)(.*)$/s);
  return { view, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Asks for the view to be drawn again from fresh data. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** Changes some of the view's parameters, without a new entry in the history. */
export function amend(changes) {
  const { view, query } = current();
  history.replaceState(null, "", href(view, { ...query, ...changes }));
  dispatchEvent(new Event("amend"));
}
