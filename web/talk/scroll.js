/** Keeps the latest turn in view, unless the user has scrolled up to read. */

import { byId } from "../dom.js";
import { app, whenChanged } from "../state.js";

const NEAR_END_PX = 60;

const scroller = byId("log");
let atEnd = true;

const position = () => ({ top: scroller.scrollTop, range: scroller.scrollHeight - scroller.clientHeight, width: scroller.clientWidth });
let last = position();

function showEnd() {
  atEnd = true;
  scroller.scrollTop = scroller.scrollHeight;
  last = position();
  byId("latest").hidden = true;
}

// Only the user's scrolling up leaves the end. Growth, or a keyboard that opens, does not.
scroller.onscroll = () => {
  const now = position();
  const scrolledUp = now.top < last.top && now.width === last.width && now.range >= last.range;
  atEnd = now.range - now.top < NEAR_END_PX || (atEnd && !scrolledUp);
  last = now;
  byId("latest").hidden = atEnd;
};
const resized = new ResizeObserver(() => atEnd && showEnd());
for (const box of [scroller, byId("log-content")]) resized.observe(box);
whenChanged(() => app.outbox.at(-1)?.id, (id) => id && showEnd());
byId("latest").onclick = showEnd;
whenChanged(() => app.chat?.id, showEnd);

/**
 * Keeps what is in view where it is, while `grow` adds turns above it.
 * @param {() => void} grow
 */
export function holdingStill(grow) {
  const belowPx = scroller.scrollHeight - scroller.scrollTop;
  grow();
  scroller.scrollTop = scroller.scrollHeight - belowPx;
}
