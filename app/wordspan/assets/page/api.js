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

const headers = () => (key ? { Authorization: `Bearer ${key}` } : {});

function refusal(status, body) {
  if (status === 401) return new KeyError("That is not this server's key.");
  try {
    return new (status === 503 ? AwayError : Error)(JSON.parse(body).error.message);
  } catch {
    const cause = status === 413 ? "The file is too large" : "The request failed";
    return new Error(`${cause}, says a proxy in front of the server (status ${status}).`);
  }
}

async function call(path, options) {
  const reply = await fetch(path, { ...options, headers: headers() }).catch(() => {
    throw options?.signal?.reason ?? new AwayError(UNREACHABLE);
  });
  if (!reply.ok) throw refusal(reply.status, await reply.text());
  return reply;
}

/** Fails with a `KeyError` if the server wants another key. */
export const checkKey = () => call("v1/models");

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

/** Any recording as a WAV file. */
export async function decoded(body, track, signal) {
  const query = new URLSearchParams({ track: track ?? "" });
  return (await call(`audio?${query}`, { method: "POST", body, signal })).blob();
}

/** Sends a file to `transcribe` or `align`. Only XMLHttpRequest tells how much has gone. */
export function upload(route, file, fields, { signal, onSent, onProgress }) {
  const form = new FormData();
  for (const [name, value] of [...fields, ["stream", "true"]]) form.append(name, value);
  form.append("file", file, "audio");
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    let read = 0;

    function readEvents() {
      const end = request.responseText.lastIndexOf("\n\n");
      if (request.status !== 200 || end < read) return;
      for (const [, json] of request.responseText.slice(read, end).matchAll(/^data: ({.*)$/gm)) {
        const { type, error, ...event } = JSON.parse(json);
        if (error) reject(new Error(error.message));
        else if (type === "done") resolve(event);
        else onProgress?.(event.done, event.total);
      }
      read = end;
    }

    request.upload.onprogress = ({ loaded, total }) => onSent?.(loaded / total);
    request.onprogress = readEvents;
    request.onloadend = () => {
      readEvents();
      const { status, responseText } = request;
      reject(
        status >= 400 ? refusal(status, responseText) : (signal.reason ?? new AwayError(LOST)),
      );
    };
    signal.addEventListener("abort", () => request.abort());
    request.open("POST", route);
    for (const header of Object.entries(headers())) request.setRequestHeader(...header);
    request.send(form);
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
