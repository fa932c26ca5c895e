/** The buttons of a headset, a steering wheel and the lock screen, for as long as a call lasts. */

import { chatName } from "../chats/active.js";
import { byId } from "../dom.js";
import { Presses } from "../double-tap.js";
import { SILENCE } from "../sound/signals.js";
import { app, whenChanged } from "../state.js";
import { hangUp, interrupt, interruptOrMute, toggleMute } from "./phone.js";

const presses = new Presses();
/** A double press would mute and unmute, or interrupt and then mute. */
const once = (/** @type {() => void} */ toggle) => () => void (presses.repeats() || toggle());

const BUTTONS = {
  play: once(interruptOrMute),
  pause: once(interruptOrMute),
  nexttrack: interrupt,
  previoustrack: hangUp,
  stop: hangUp,
  togglemicrophone: once(toggleMute),
  hangup: hangUp,
};

// A live stream alone does not make the page the phone's "now playing".
const holder = byId("now-playing", HTMLAudioElement);
const session = navigator.mediaSession;

whenChanged(
  () => Boolean(app.call),
  (calling) => {
    const { audioSession } = /** @type {{audioSession?: {type: string}}} */ (navigator);
    if (audioSession) audioSession.type = calling ? "play-and-record" : "auto";
    if (!session) return;
    for (const [action, run] of Object.entries(BUTTONS)) {
      try {
        session.setActionHandler(/** @type {MediaSessionAction} */ (action), calling ? run : null);
      } catch {
        // A browser throws for a button that it does not know.
      }
    }
    session.playbackState = calling ? "playing" : "none";
    if (calling) {
      holder.src = SILENCE;
      holder.play().catch(() => {});
    } else if (holder.src) {
      holder.removeAttribute("src");
      holder.load();
    }
  },
);

whenChanged(
  () => app.call && chatName(app.call.chatId),
  (title) => {
    const artwork = [{ src: "/web/icon-512.png", sizes: "512x512" }];
    if (session) session.metadata = title === null ? null : new MediaMetadata({ title, artist: "Orderwire", artwork });
  },
);

whenChanged(
  () => app.call?.muted,
  (muted) => muted !== undefined && session?.setMicrophoneActive?.(!muted)?.catch(() => {}),
);
