/** Building the page. A string only ever becomes a text node. */

const SVG = "http://www.w3.org/2000/svg";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (found instanceof (type ?? HTMLElement)) return /** @type {any} */ (found);
  throw new TypeError(`The page has no ${id}.`);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A string is the class.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  if (properties) Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
  for (const child of children) if (child) made.append(child);
  return made;
}

/**
 * One of the symbols in index.html.
 * @param {string} name
 */
export function icon(name) {
  const made = document.createElementNS(SVG, "svg");
  made.ariaHidden = "true";
  made.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#i-${name}`);
  return made;
}

/**
 * Leaves it alone when it is the same, so that a screen reader does not say it again.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * @param {HTMLElement} holder
 * @param {string} name
 */
export function setIcon(holder, name) {
  const use = holder.querySelector("use");
  if (use?.getAttribute("href") !== `#i-${name}`) use?.setAttribute("href", `#i-${name}`);
}

/** @typedef {[shows: unknown, build: () => HTMLElement]} Part */

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Makes these parts the children. One that shows the same as before is kept, and so are its focus,
 * its selection and how far it is scrolled.
 * @param {HTMLElement} parent
 * @param {(Part | false)[]} parts
 */
export function reconcile(parent, parts) {
  const old = new Map(Array.from(parent.children, (child) => [shown.get(child), child]));
  const children = parts.flatMap((part) => {
    if (!part) return [];
    const key = JSON.stringify(part[0]);
    const child = old.get(key) ?? part[1]();
    old.delete(key);
    shown.set(child, key);
    return [child];
  });
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}
