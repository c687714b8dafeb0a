// WAV files: writing one, and cutting a stretch out of one without reading the rest.

const WHOLE_SAMPLE_FORMATS = [1, 3, 6, 7, 0xfffe]; // PCM, float, A-law, µ-law and extensible.
const MAX_CHUNKS = 64;

const size = (bytes) => Uint32Array.of(bytes);

function wrap(format, data) {
  const chunks = new Blob(["WAVEfmt ", size(format.size), format, "data", size(data.size), data]);
  return new Blob(["RIFF", size(chunks.size), chunks], { type: "audio/wav" });
}

/** Blocks of mono 16-bit samples, as a file. */
export function writeWav(blocks, rate) {
  const format = [Uint16Array.of(1, 1), Uint32Array.of(rate, 2 * rate), Uint16Array.of(2, 16)];
  return wrap(new Blob(format), new Blob(blocks));
}

async function header(file, at) {
  const bytes = await file.slice(at, at + 8).arrayBuffer();
  return [new TextDecoder().decode(bytes.slice(0, 4)), new DataView(bytes).getUint32(4, true)];
}

/** `cut(first, last)` gives a file of those samples, and the sample at which it ends. */
export async function wavCutter(file, samples) {
  if ((await header(file, 0))[0] !== "RIFF") return null;
  let format;
  for (let at = 12, seen = 0; seen < MAX_CHUNKS; seen++) {
    const [name, bytes] = await header(file, at);
    at += 8;
    if (name === "data") return cutter(format, file.slice(at), samples);
    if (name === "fmt ") format = file.slice(at, at + bytes);
    at += bytes + (bytes % 2);
  }
  return null;
}

async function cutter(format, data, samples) {
  const fields = new DataView(await format.arrayBuffer());
  const stride = fields.getUint16(12, true);
  if (!WHOLE_SAMPLE_FORMATS.includes(fields.getUint16(0, true))) return null;
  if (samples * stride > data.size) return null;
  return (first, last) => [wrap(format, data.slice(first * stride, last * stride)), last];
}
