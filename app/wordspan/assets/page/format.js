// Times and languages, as people read them.

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });

export function clock(seconds) {
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  const lead = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`;
  return `${lead}:${two(seconds % 60)}`;
}

export const count = (number) => number.toLocaleString("en");

export const languageName = (code) => (/^[a-z]{2,3}$/.test(code) ? LANGUAGES.of(code) : code);
