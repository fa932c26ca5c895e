/** Keeps the latest turn in view, or the sentence being spoken, unless the user has scrolled away to read. */

import { byId } from "../dom.js";
import { app, whenChanged } from "../state.js";

const NEAR_END_PX = 60;

const scroller = byId("log");
const latest = byId("latest");
/** @type {"voice" | "end" | "nothing"} The voice is at the end too, but for a reply that is taller than the screen. */
let following = "voice";

const position = () => ({
  top: scroller.scrollTop,
  range: scroller.scrollHeight - scroller.clientHeight,
  width: scroller.clientWidth,
});
let last = position();

export function keepUp() {
  if (following === "nothing") return;
  const mark = following === "voice" && scroller.querySelector("mark");
  // A code block is being mentioned, and has no mark.
  if (following === "voice" && !mark && app.speaking && last.range > 0) return;
  const markPx = mark ? mark.getBoundingClientRect().top - scroller.getBoundingClientRect().top : Infinity;
  scroller.scrollTop = Math.min(scroller.scrollHeight, scroller.scrollTop + markPx - scroller.clientHeight / 3);
  last = position();
}

/** @param {typeof following} what */
function follow(what) {
  following = what;
  latest.hidden = what !== "nothing";
}

/**
 * Keeps what is in view where it is, while `grow` adds turns above it.
 * @param {() => void} grow
 */
export function holdingStill(grow) {
  const belowPx = scroller.scrollHeight - scroller.scrollTop;
  follow("nothing");
  grow();
  scroller.scrollTop = scroller.scrollHeight - belowPx;
}

scroller.onscroll = () => {
  const now = position();
  // A change of size scrolls too, as when a keyboard opens.
  const byUser = now.top !== last.top && now.width === last.width && now.range >= last.range;
  if (byUser) follow(now.range - now.top < NEAR_END_PX ? "end" : "nothing");
  last = now;
};
latest.onclick = () => (follow("end"), keepUp());

const resized = new ResizeObserver(keepUp);
for (const box of [scroller, byId("log-content")]) resized.observe(box);
whenChanged(() => app.chat?.id, () => follow("voice"));
whenChanged(() => app.outbox.at(-1)?.id, (id) => id && follow("voice"));
whenChanged(() => app.speaking?.id, (id) => id && following === "end" && follow("voice"));
