// Making and finding elements. Whatever a user or a model wrote goes in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Shows `text` in an element, or hides the element if there is none. */
export function showText(target, text) {
  target.textContent = text;
  target.hidden = !text;
}
