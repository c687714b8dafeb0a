// What a click, a key or a button of the toolbar does to the transcript.

import { ask, askSpeaker } from "./dialogs.js";
import { byId } from "./dom.js";
import { hideEverywhere } from "./hiding.js";
import { addSearch } from "./search.js";

const KEYS = {
  n: "next",
  N: "previous",
  e: "edit",
  F2: "edit",
  a: "accept",
  s: "split",
  j: "join",
  v: "speaker",
  h: "hide",
  f: "find",
};
const CONTROL_KEYS = { z: "undo", Z: "redo", y: "redo" };
const ANYWHERE = ["next", "previous", "undo", "redo", "find"];
const [EVERYWHERE, HERE] = ["Everywhere", "Only here"];
const TAKES_KEYS = "textarea, select, input:not([type=range]), dialog *";

/** Returns `find`, which takes a phrase. */
export function addCommands(work, view, playback, notices, events, signal) {
  const { editor } = work;
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal });
  const [root, tools] = ["transcript", "tools"].map(byId);

  function goTo(index, { keepsFocus = false } = {}) {
    if (!editor.words[index]) return;
    playback.choose(index);
    if (keepsFocus) view.reveal(index);
    else view.focus(index);
  }

  const hide = (phrase) => hideEverywhere(phrase, work, notices, events).catch(events.onError);
  const find = addSearch(editor, view, { goTo, chosen: () => playback.chosen, hide }, signal);

  function toDoubt(index, step) {
    const next = editor.nextDoubt(index, step);
    goTo(next);
    if (next >= 0) playback.playWord(next, { inContext: true });
    else byId("detail").textContent = "No doubtful words are left.";
  }

  const commands = {
    next: (index) => toDoubt(index, 1),
    previous: (index) => toDoubt(Math.max(index, 0), -1),
    edit(index) {
      const [row, at] = editor.locate(index);
      playback.choose(index);
      view.type(editor.segments[row], at, (text) => {
        goTo(index);
        if (text !== null) editor.rewrite(index, text);
      });
    },
    async speaker(index) {
      const names = editor.segments.map(({ speaker }) => speaker);
      const answer = await askSpeaker(
        names[editor.locate(index)[0]],
        new Set(names.filter(Boolean)),
      );
      goTo(index);
      if (answer) editor.setSpeaker(index, answer.name, answer);
    },
    async hide(index) {
      const { word } = editor.words[index];
      const bare = word.replace(/^\p{P}+|(['’]s)?\p{P}*$/gu, "") || word;
      const answer = await ask(`Hide "${bare}"?`, HERE, EVERYWHERE);
      goTo(index);
      if (answer === HERE) editor.hide(index);
      if (answer === EVERYWHERE) await hide(bare);
    },
    find: () => find(),
    accept: (index) => editor.accept(index),
    split: (index) => editor.split(index),
    join: (index) => editor.join(index),
    undo: () => editor.undo(),
    redo: () => editor.redo(),
  };

  function run(name, index = playback.chosen) {
    if (ANYWHERE.includes(name)) commands[name](index);
    else if (editor.words.length) commands[name](Math.max(index, 0));
  }

  on(editor, "change", ({ detail }) => goTo(detail));
  on(editor, "retimed", () => view.refreshTimes());
  on(tools, "click", ({ target }) => target.value && run(target.value));
  on(root, "click", ({ target }) => {
    const index = view.indexOf(target);
    if (index < 0 || !getSelection().isCollapsed) return;
    if (target.matches(".speaker")) run("speaker", index);
    else if (target.matches(".stamp")) playback.playFrom(index);
    else playback.playWord(index);
  });
  on(
    root,
    "dblclick",
    ({ target }) => target.matches(".word") && run("edit", view.indexOf(target)),
  );
  // A second click selects nothing.
  on(root, "mousedown", (event) => {
    if (event.detail > 1 && event.target.matches(".word")) event.preventDefault();
  });
  on(document, "keydown", (event) => {
    const { target, key } = event;
    if (event.altKey || event.defaultPrevented || target.matches(TAKES_KEYS)) return;
    const isControl = event.ctrlKey || event.metaKey;
    const letter = key.length > 1 ? key : key[event.shiftKey ? "toUpperCase" : "toLowerCase"]();
    const name = (isControl ? CONTROL_KEYS : KEYS)[letter];
    const index = target.matches(".word") ? view.indexOf(target) : -1;
    const next = index < 0 || isControl ? undefined : view.neighbour(index, key);
    if (name) run(name, index < 0 ? playback.chosen : index);
    else if (next !== undefined) goTo(next);
    else if (key === "Enter" && index >= 0) playback.playWord(index);
    else return;
    event.preventDefault();
  });
  return { find };
}
