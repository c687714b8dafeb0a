// Questions that wait for an answer.

import { byId, element } from "./dom.js";

function answerOf(dialog) {
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onsubmit = dialog.oncancel = (event) => {
      event.preventDefault();
      dialog.close(); // Now, so that whoever waits for the answer can move the focus.
      resolve(event.submitter?.value ?? "");
    };
  });
}

/** Resolves with the label that was pressed, or with "" for Cancel. */
export function ask(question, ...labels) {
  byId("question").textContent = question;
  const buttons = labels.map((value) => element("button", { value, className: "primary" }, value));
  byId("answers").replaceChildren(element("button", { value: "" }, "Cancel"), ...buttons);
  return answerOf(byId("asking"));
}

/** Resolves with a name and whether it is for `everywhere`, or with null. */
export async function askSpeaker(current, names) {
  const field = byId("speaker-name");
  byId("speaker-names").replaceChildren(...[...names].map((name) => new Option(name)));
  byId("naming-title").textContent = current ? `Who is ${current}?` : "Who speaks here?";
  field.value = "";
  const scope = await answerOf(byId("naming"));
  const name = field.value.trim();
  return scope && name ? { name, everywhere: scope === "everywhere" } : null;
}

/** Resolves with the new text, or with "" for Cancel. */
export async function askText(title, current) {
  const field = byId("new-name");
  [byId("renaming-title").textContent, field.value] = [title, current];
  const answer = answerOf(byId("renaming"));
  field.select();
  return (await answer) && field.value.trim();
}
