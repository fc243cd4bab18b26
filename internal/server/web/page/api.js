// The node's API, and the token with which the page calls it.

const KEY = "syncline " + location.pathname;

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/** Takes a login link, its secret, or a token. A pasted token may last for good, so it is kept only while the tab is open. */
export async function signIn(text) {
  text = text.trim();
  if (text.startsWith("syncline1_")) return sessionStorage.setItem(KEY, text);
  const session = await call("POST", ["-", "login"], { body: { secret: text.split("#login=").pop() } });
  forgetToken();
  localStorage.setItem(KEY, session.token);
}

export async function signOut() {
  await call("DELETE", ["-", "login"]).finally(forgetToken);
}

/** A refusal by the node or, with status 0, no answer at all. */
export class Problem extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let skew = 0;

/** The node's time in milliseconds, so that "ago" is right when its clock and the browser's differ. */
export const now = () => Date.now() + skew;

export const get = (path, query) => call("GET", path, { query });

/** Is get for answers that hold users' records, whose numbers must keep every digit. */
export const getExact = (path, query) => call("GET", path, { query, reviver: keepDigits });

const keepDigits = (_, value, context) =>
  typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;

/** Spells the parameters that have a value as "?a=1", or as nothing. */
export function queryString(query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined && value !== null)));
  return text && "?" + text;
}

/** Calls the route whose path has the given segments. */
export async function call(method, path, { query, body, reviver } = {}) {
  const patience = 120_000;
  let response, text;
  try {
    response = await fetch(path.map(encodeURIComponent).join("/") + queryString(query), {
      method,
      headers: token() ? { Authorization: "Bearer " + token() } : {},
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(patience),
    });
    const difference = Date.parse(response.headers.get("Date")) - Date.now();
    skew = Math.abs(difference) > 5000 ? difference : 0; // the header is in whole seconds, and took time to arrive
    text = await response.text();
  } catch {
    throw new Problem(0, "The node does not answer.");
  }
  if (response.ok) return text ? JSON.parse(text, reviver) : null;
  const isProblem = response.headers.get("Content-Type") === "application/problem+json";
  throw new Problem(response.status, (isProblem && JSON.parse(text).detail) || `The node answered with status ${response.status}.`);
}
