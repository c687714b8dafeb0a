// Finding words, to go to them, replace them or hide them.

import { byId } from "./dom.js";
import { count } from "./format.js";
import { letters } from "./segments.js";

const [bar, query, replacement, tally] = ["search", "find", "replacement", "tally"].map(byId);

const plain = (text) => letters(text.normalize("NFD").replace(/[\u0300-\u036f]/g, ""));
const stem = (word) => word.replace(/['’]s\P{L}*$/u, "");

/** Runs of whole words within a segment, as `[from, to]`. Case, accents and marks don't count. */
export function occurrences(segments, phrase) {
  const [wanted, found] = [plain(phrase), []];
  let first = 0;
  for (const { words } of wanted ? segments : []) {
    for (let from = 0; from < words.length; from++) {
      const to = endOfMatch(words, from, wanted);
      if (to) found.push([first + from, first + to]);
      from = Math.max(from, to - 1);
    }
    first += words.length;
  }
  return found;
}

function endOfMatch(words, from, wanted) {
  let spelled = "";
  for (let at = from; at < words.length && wanted.startsWith(spelled); at++) {
    const { word } = words[at];
    if ([word, stem(word)].some((text) => spelled + plain(text) === wanted)) return at + 1;
    spelled += plain(word);
    if (!spelled) break;
  }
  return 0;
}

/** Returns a function that opens the bar, perhaps with a phrase. */
export function addSearch(editor, view, { goTo, chosen, hide }, signal) {
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal });
  let found = [];

  function refresh() {
    found = bar.hidden ? [] : occurrences(editor.segments, query.value);
    view.mark(found);
    tally.textContent = query.value.trim() ? `${count(found.length)} found` : "";
    for (const button of bar.querySelectorAll("[data-needs-match]"))
      button.disabled = !found.length;
  }

  const from = (index) => found.find(([first]) => first >= index) ?? found[0];

  function next() {
    if (found.length) goTo(from(chosen() + 1)[0], { keepsFocus: true });
  }

  function replace(runs) {
    const focused = document.activeElement;
    editor.replaceRuns(runs, replacement.value, {
      keepsPossessive: stem(query.value) === query.value,
    });
    (focused.disabled ? query : focused).focus();
  }

  const actions = {
    next,
    replace: () => (replace([from(chosen())]), next()),
    all: () => replace(found),
    hide: () => query.value.trim() && hide(query.value),
    close: () => ((bar.hidden = true), refresh(), goTo(chosen())),
  };
  on(bar, "click", ({ target }) => target.matches("button") && actions[target.value]());
  on(query, "input", refresh);
  on(editor, "change", refresh);
  on(bar, "keydown", (event) => {
    if (event.key === "Escape") actions.close();
    if (event.key === "Enter" && event.target === query && !event.isComposing) next();
  });
  [bar.hidden, query.value, replacement.value] = [true, "", ""];

  return (phrase) => {
    [bar.hidden, query.value] = [false, phrase ?? query.value];
    refresh();
    query.focus();
    query.select();
    if (phrase) next();
  };
}
