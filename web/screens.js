/** Which screen shows. Each is an entry in the history, so that a phone's back gesture works. */

import { byId } from "./dom.js";
import { app, update, watch, whenChanged } from "./state.js";

/** The chats are then always in view. The stylesheet has the same width. */
export const wide = matchMedia("(min-width: 56rem)");

/** @param {ScreenName} screen */
export function go(screen) {
  if (screen === app.screen) return;
  // Talk is the root, and every other screen is one step from it.
  if (screen !== "talk") history[app.screen === "talk" ? "pushState" : "replaceState"](screen, "");
  else if (history.state) history.back();
  update({ screen });
}

addEventListener("popstate", () => update({ screen: history.state ?? "talk" }));
wide.onchange = () => update({});
update({ screen: history.state ?? "talk" });

for (const link of document.querySelectorAll("button[data-go]")) {
  link.addEventListener("click", () => go(/** @type {ScreenName} */ (link.getAttribute("data-go"))));
}

const showing = () => (app.link === "signed-out" ? "sign-in" : app.screen);

watch(() => (document.body.dataset.screen = showing()));
whenChanged(showing, (screen) => {
  // Focus would otherwise be lost with the control that was pressed.
  if (document.activeElement !== document.body) byId(`${screen}-title`).focus();
});
