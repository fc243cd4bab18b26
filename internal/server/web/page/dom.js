// Elements are built and updated here, and nowhere from markup: a string is always text.

const SVG = "http://www.w3.org/2000/svg";

/** Builds an element, such as h("a.button", {href}, "Open"). Functions and objects become properties, the rest attributes. */
export const h = (spec, ...rest) => build(spec, (tag) => document.createElement(tag), rest);

/** Is h for SVG. */
export const svg = (spec, ...rest) => build(spec, (tag) => document.createElementNS(SVG, tag), rest);

function build(spec, create, rest) {
  const [tag, ...classes] = spec.split(".");
  const element = create(tag);
  const { class: extra, style, ...attributes } = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...[...classes, extra].filter(Boolean));
  if (style) Object.assign(element.style, style);
  element.properties = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (value instanceof Object) element.properties[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(rest));
  return Object.assign(element, element.properties);
}

function nodes(children) {
  return [children].flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(child)));
}

/** Makes parent hold children, changing only what differs, so that focus, selections and scrolling survive a refresh. */
export function patch(parent, children) {
  const wanted = nodes(children);
  const present = [...parent.childNodes];
  wanted.forEach((node, i) => (present[i] ? update(present[i], node) : parent.append(node)));
  present.slice(wanted.length).forEach((node) => node.remove());
}

function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.dataset?.key !== fresh.dataset?.key) return old.replaceWith(fresh);
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value; // the security policy forbids setting the attribute
    else old.setAttribute(name, value);
  }
  for (const name in old.properties) if (!(name in fresh.properties)) old[name] = null;
  Object.assign(old, fresh.properties, { properties: fresh.properties });
  const value = fresh.value;
  if (!customElements.get(old.localName)) patch(old, [...fresh.childNodes]);
  if (old.matches("input, select") && old !== document.activeElement) old.value = value;
}
