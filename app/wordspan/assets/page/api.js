// The server's routes. Addresses are relative, so that the page also works under a proxy's prefix.

const READY_MS = 5000;
const KEY_ITEM = "wordspan-key";
const UNREACHABLE = "The server can't be reached. Check that it is still running.";
// A browser hides an answer that comes while it is still sending.
const LOST = "The connection to the server broke. It may have stopped, or refused so large a file.";

export class KeyError extends Error {}
/** It no longer holds once the server is ready. */
export class AwayError extends Error {}

let key = sessionStorage.getItem(KEY_ITEM) ?? "";

export function useKey(given) {
  key = given;
  sessionStorage.setItem(KEY_ITEM, key);
}

let askForKey;

/** `ask` resolves once there is a key that the server takes. */
export function onLocked(ask) {
  askForKey = ask;
}

/** The server may have come back with a key, or this tab may never have had it. */
async function withKey(attempt) {
  for (;;) {
    const tried = key;
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof KeyError)) throw error;
      if (key === tried) await askForKey(); // Else another was given meanwhile.
    }
  }
}

const headers = () => (key ? { Authorization: `Bearer ${key}` } : {});

function refusal(status, body) {
  if (status === 401) return new KeyError("That is not this server's key.");
  try {
    const { message, code } = JSON.parse(body).error;
    return Object.assign(new (status === 503 ? AwayError : Error)(message), { status, code });
  } catch {
    if ([502, 503, 504].includes(status)) return new AwayError(UNREACHABLE);
    const cause = status === 413 ? "The file is too large" : "The request failed";
    return new Error(`${cause}, says a proxy in front of the server (status ${status}).`);
  }
}

const call = (path, options) => withKey(() => callOnce(path, options));

async function callOnce(path, options) {
  const reply = await fetch(path, { ...options, headers: headers() }).catch(() => {
    throw options?.signal?.reason ?? new AwayError(UNREACHABLE);
  });
  if (!reply.ok) throw refusal(reply.status, await reply.text());
  return reply;
}

/** Fails with a `KeyError` if the server wants another key. */
export const checkKey = () => callOnce("v1/models");

export const unlocked = () => withKey(checkKey);

export async function readiness() {
  try {
    const body = await (await fetch("ready", { signal: AbortSignal.timeout(READY_MS) })).json();
    if (body.models) return body;
  } catch {
    // The same as an answer that is not the server's.
  }
  return { status: "away", models: [], error: { message: UNREACHABLE } };
}

export async function sample() {
  return new File([await (await call("page/sample.wav")).blob()], "sample.wav");
}

/** A transcript, or its JSON, in any format. `fields` are the options of subtitles. */
export async function converted(transcript, format, fields = []) {
  const body = transcript instanceof Blob ? transcript : JSON.stringify(transcript);
  const query = new URLSearchParams([["format", format], ...fields]);
  return (await call(`subtitles?${query}`, { method: "POST", body })).blob();
}

/** The transcript with a phrase hidden, the count of its matches, and the times of near misses. */
export async function hidden(transcript, phrase) {
  const query = new URLSearchParams({ format: "json", hide: phrase });
  const reply = await call(`subtitles?${query}`, {
    method: "POST",
    body: JSON.stringify(transcript),
  });
  const header = (name) => JSON.parse(reply.headers.get(`x-wordspan-${name}`));
  const [[matches], nearMissesS] = ["hidden", "near-misses"].map(header);
  return { transcript: await reply.json(), matches, nearMissesS };
}

export async function silenced(file, transcript, coding, track) {
  const body = toForm(file, [
    ["audio_format", coding],
    ["track", track ?? ""],
  ]);
  body.append("transcript", new Blob([JSON.stringify(transcript)]));
  return (await call("silence", { method: "POST", body })).blob();
}

/** Any recording as a WAV file. */
export async function decoded(body, track, signal) {
  const query = new URLSearchParams({ track: track ?? "" });
  return (await call(`audio?${query}`, { method: "POST", body, signal })).blob();
}

function toForm(file, fields) {
  const form = new FormData();
  for (const [name, value] of fields) form.append(name, value);
  form.append("file", file, "audio");
  return form;
}

/** Resolves with the body. Only XMLHttpRequest tells how much has gone. */
function post(route, form, { signal, onSent, onBody, more }) {
  const attempt = (resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => onSent?.(loaded / total);
    request.onprogress = () => request.status === 200 && onBody?.(request.responseText);
    request.onloadend = () => {
      const { status, responseText } = request;
      if (status >= 400) reject(refusal(status, responseText));
      else if (status) resolve(responseText);
      else reject(signal.reason ?? new AwayError(LOST));
    };
    signal.addEventListener("abort", () => request.abort());
    request.open("POST", route);
    for (const pair of Object.entries({ ...headers(), ...more })) request.setRequestHeader(...pair);
    request.send(form);
  };
  return withKey(() => new Promise(attempt));
}

/** Sends a file to `transcribe` or `align`, and resolves with the answer. */
export async function upload(route, file, fields, { onProgress, ...handlers }) {
  let [read, last] = [0, {}];
  const onBody = (body) => {
    const end = Math.max(body.lastIndexOf("\n\n"), read);
    for (const [, json] of body.slice(read, end).matchAll(/^data: ({.*)$/gm)) {
      last = JSON.parse(json);
      if (last.type === "progress") onProgress?.(last.done, last.total);
    }
    read = end;
  };
  onBody(await post(route, toForm(file, [...fields, ["stream", "true"]]), { ...handlers, onBody }));
  const { type, error, ...answer } = last;
  if (type === "done") return answer;
  throw error ? new Error(error.message) : new AwayError(LOST);
}

/** Resolves with its id, or with null if the server has no place to keep it. */
export async function createJob(file, fields, key, handlers) {
  try {
    const more = { "Idempotency-Key": key };
    return JSON.parse(await post("jobs", toForm(file, fields), { ...handlers, more })).id;
  } catch (error) {
    if (error.status === 507 || error.code === "jobs_unavailable") return null;
    throw error;
  }
}

export const job = async (id, signal) => (await call(`jobs/${id}`, { signal })).json();

export const jobResult = async (id, signal) => (await call(`jobs/${id}/result`, { signal })).json();

export async function deleteJob(id) {
  await call(`jobs/${id}`, { method: "DELETE" }).catch((error) => {
    if (error.status !== 404) throw error;
  });
}

/** Opens `/stream`. A browser can't set a WebSocket's headers, so the key is a subprotocol. */
export function openStream(fields) {
  const url = new URL(`stream?${new URLSearchParams(fields)}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const token = encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
  const socket = new WebSocket(url, key ? ["wordspan", `openai-insecure-api-key.${token}`] : []);
  return new Promise((resolve, reject) => {
    socket.onopen = () => resolve(socket);
    socket.onerror = () =>
      reject(new Error("The server takes no live audio now. It may be busy; try again."));
  });
}
