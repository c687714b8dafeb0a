// Getting let in: waiting until the server is ready, and asking for its key.

import * as api from "./api.js";
import { byId, showText } from "./dom.js";
import { offerModels } from "./options.js";

const [POLL_MS, WATCH_MS] = [1000, 2000];
const LABELS = { ready: "Ready", draining: "Shutting down", away: "Not connected" };

let unlocking = null;

async function showStatus() {
  const { status, models, error } = await api.readiness();
  const [header, label] = [byId("server"), LABELS[status] ?? error.message];
  header.dataset.status = status;
  if (header.textContent !== label) header.textContent = label; // A screen reader says each change.
  offerModels(models);
  return { status, error };
}

export const rest = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Keeps the header true. `onBack` is called when the server is ready again. */
export async function watchServer(onBack) {
  for (;;) {
    await rest(WATCH_MS);
    if (document.hidden) continue;
    const before = byId("server").dataset.status;
    if ((await showStatus()).status === "ready" && before !== "ready") onBack();
  }
}

/** Resolves once a request would be served. `onWait` is told what the server is doing. */
export async function admitted(signal, onWait) {
  for (;;) {
    const { status, error } = await showStatus();
    signal?.throwIfAborted();
    if (status === "ready") return api.unlocked();
    if (signal && status !== "loading") throw new api.AwayError(error.message);
    onWait?.(error.message);
    await rest(POLL_MS);
  }
}

api.onLocked(() => (unlocking ??= askForKey().finally(() => (unlocking = null))));

function askForKey() {
  const [dialog, field, complaint] = ["lock", "key", "key-error"].map(byId);
  showText(complaint, "");
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.onclose = () => reject(new Error("This server does nothing without its key."));
    byId("unlock").onsubmit = async (event) => {
      event.preventDefault();
      try {
        if (/[^ -ÿ]/.test(field.value)) throw new Error("A key can't hold those characters.");
        api.useKey(field.value.trim());
        await api.checkKey();
        resolve();
        dialog.close();
      } catch (error) {
        showText(complaint, error.message);
        field.select();
      }
    };
  });
}
