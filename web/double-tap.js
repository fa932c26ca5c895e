/**
 * Makes a double tap one press, on every control. The first tap changes what is under the finger: Call becomes
 * Hang up, a question gives way to the next, a row moves up. The second would land on something unseen.
 *
 * So for a moment after a press, a transparent shield lies where it was and takes further taps. The rest of
 * the page works as ever, and a program that waits until its target can be hit loses no click.
 */

import { element } from "./dom.js";

// The usual double-click time of desktops, which is longer than a phone's.
const DOUBLE_TAP_MS = 500;
// How far a second tap may stray from the first.
const STRAY_PX = 32;
const CONTROLS = "button, [role=switch]";

/** Notes a press, and tells whether it came hard on the last one. */
export class Presses {
  /** @type {number | undefined} */
  #timer;
  #onSettled;

  constructor(onSettled = () => {}) {
    this.#onSettled = onSettled;
  }

  repeats() {
    const repeated = this.#timer !== undefined;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.settle(), DOUBLE_TAP_MS);
    return repeated;
  }

  settle() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#onSettled();
  }
}

// An open dialog makes all else inert, so each has a shield of its own.
const shields = [document.body, ...document.querySelectorAll("dialog")].map((holder) =>
  holder.appendChild(element("div", { className: "shield", hidden: true })),
);
const taps = new Presses(() => shields.forEach((shield) => (shield.hidden = true)));
const keys = new Presses();

/**
 * @param {MouseEvent} tap
 * @param {Element | null} control
 */
function shieldAround({ clientX: x, clientY: y }, control) {
  const box = control?.getBoundingClientRect() ?? new DOMRect(x, y);
  const [left, top] = [Math.min(box.left, x - STRAY_PX), Math.min(box.top, y - STRAY_PX)];
  const [right, bottom] = [Math.max(box.right, x + STRAY_PX), Math.max(box.bottom, y + STRAY_PX)];
  for (const shield of shields) {
    Object.assign(shield.style, { left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px` });
    shield.hidden = false;
  }
  taps.repeats();
}

for (const shield of shields) {
  // A third tap belongs to the gesture too.
  shield.onpointerdown = shield.onpointerup = () => void taps.repeats();
  // The focus stays where the press put it.
  shield.onmousedown = (event) => event.preventDefault();
}

addEventListener(
  "click",
  (event) => {
    const target = /** @type {Element} */ (event.target);
    const control = target.closest(CONTROLS);
    // A click without a count is a key's. One on a dialog itself is on its backdrop, and closes it.
    const pressed = event.detail > 0 && (control || target instanceof HTMLDialogElement);
    if (pressed && !control?.hasAttribute("data-held")) shieldAround(event, control);
  },
  { capture: true },
);

// With keys it is the focus that moves on, as from Call to Hang up. Any other key shows that the next press is meant.
addEventListener(
  "keydown",
  (event) => {
    const control = event.target instanceof Element && event.target.closest(CONTROLS);
    if (!control || !["Enter", " "].includes(event.key)) return keys.settle();
    // A held space bar presses only when it is let go, and a held Enter again and again.
    if (event.repeat ? event.key === "Enter" : !control.hasAttribute("data-held") && keys.repeats()) event.preventDefault();
  },
  { capture: true },
);
