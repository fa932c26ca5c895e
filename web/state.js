/** What several parts of the page show. They change it with `update`, and redraw in `watch`. */

export const app = {
  /** @type {"up" | "down" | "signed-out"} */
  link: "up",
  /** @type {ScreenName} */
  screen: "talk",
  /** @type {Chat[] | null} Null until the gateway has listed them. */
  chats: null,
  /** @type {Chat | null} The active one. */
  chat: null,
  /** The active chat has a call, from here or from anywhere else. */
  chatOnCall: false,
  /** @type {Call | null} */
  call: null,
  /** @type {Speaking | null} */
  speaking: null,
  /** @type {string | null} The turn that the page itself is reading aloud. */
  reading: null,
  recording: false,
  /** @type {Message[]} */
  outbox: [],
};

/** @type {(() => void)[]} */
const watchers = [];
let due = false;

/** @param {Partial<typeof app>} changes */
export function update(changes) {
  Object.assign(app, changes);
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    for (const watcher of watchers) watcher();
  });
}

/** @param {() => void} watcher */
export function watch(watcher) {
  watchers.push(watcher);
  update({});
}

/**
 * Calls `react` at first and whenever `read` gives something new. The signal aborts at the next change.
 * @template T
 * @param {() => T} read
 * @param {(value: T, outdated: AbortSignal) => unknown} react
 */
export function whenChanged(read, react) {
  /** @type {{value: T, ending: AbortController} | undefined} */
  let last;
  watch(() => {
    const value = read();
    if (last && last.value === value) return;
    last?.ending.abort();
    last = { value, ending: new AbortController() };
    react(value, last.ending.signal);
  });
}

document.addEventListener("visibilitychange", () => update({}));
