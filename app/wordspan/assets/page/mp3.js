// Cutting a stretch out of an MP3 file. Browsers seek in one by guessing from its bit rate, and can
// land seconds away; counting its frames is exact.

const KBPS_MPEG1 = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
const KBPS_MPEG2 = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
const RATES_HZ = [44100, 48000, 32000];
const READ_BYTES = 1 << 22;
const DECODER_DELAY = 529;
const LEAD_FRAMES = 24; // A frame borrows up to 511 bytes from those before it.
const MAX_PADDING_FRAMES = 3;

const read = async (file, from, bytes) =>
  new Uint8Array(await file.slice(from, from + bytes).arrayBuffer());
const ascii = (bytes) => String.fromCharCode(...bytes);
const frameSamples = (rate) => (rate < 32000 ? 576 : 1152);

/** The length of the Layer III frame at `at`, or 0 if none of that rate starts there. */
function frameBytes(bytes, at, rate) {
  if (bytes[at] !== 0xff || (bytes[at + 1] & 0xe6) !== 0xe2) return 0;
  const version = (bytes[at + 1] >> 3) & 3;
  const flags = bytes[at + 2];
  const kbps = (version === 3 ? KBPS_MPEG1 : KBPS_MPEG2)[flags >> 4];
  if (!kbps || RATES_HZ[(flags >> 2) & 3] / [4, NaN, 2, 1][version] !== rate) return 0;
  return Math.floor((frameSamples(rate) * 125 * kbps) / rate) + ((flags >> 1) & 1);
}

async function pastTags(file, at = 0) {
  const head = await read(file, at, 10);
  if (!ascii(head).startsWith("ID3")) return at;
  return pastTags(file, at + 10 + head.slice(6).reduce((size, byte) => size * 128 + byte));
}

/** Where each frame starts, and where the last one ends. */
async function frameEdges(file, start, rate) {
  const edges = [];
  let end = start;
  for (let offset = start; offset + 4 < file.size; ) {
    const bytes = await read(file, offset, READ_BYTES);
    let at = 0;
    while (at + 4 < bytes.length) {
      const length = frameBytes(bytes, at, rate);
      if (length) {
        edges.push(offset + at);
        end = offset + at + length;
      }
      at += length || 1;
    }
    offset += at;
  }
  return [...edges, end];
}

/** The samples to skip at the start, or null if this first frame is audio and not a header. */
function statedDelay(frame) {
  const text = ascii(frame);
  const at = text.slice(0, 42).search(/Xing|Info|VBRI/);
  if (at < 0) return null;
  const sizes = [4, 4, 100, 4].filter((_, bit) => frame[at + 7] & (1 << bit));
  const tag = sizes.reduce((sum, size) => sum + size, at + 8);
  if (!/^(LAME|Lav[cf])/.test(text.slice(tag))) return 0;
  return ((frame[tag + 21] << 4) | (frame[tag + 22] >> 4)) + DECODER_DELAY;
}

/** `cut(first, last)` gives a file that holds those samples, and the sample at which it ends. */
export async function mp3Cutter(file, samples, rate) {
  const start = await pastTags(file);
  if (!start && !frameBytes(await read(file, 0, 4), 0, rate)) return null;
  const edges = await frameEdges(file, start, rate);
  const delay = statedDelay(await read(file, edges[0], 200));
  if (delay !== null) edges.shift();
  const [each, frames, skipped] = [frameSamples(rate), edges.length - 1, delay ?? 0];
  // Else the file is damaged, and the server has counted differently.
  if (Math.abs(frames * each - skipped - samples) > MAX_PADDING_FRAMES * each) return null;
  return (first, last) => {
    const from = Math.max(Math.floor((first + skipped) / each) - LEAD_FRAMES, 0);
    const to = Math.min(Math.ceil((last + skipped) / each) + 2, frames);
    return [file.slice(edges[from], edges[to]), to * each - skipped];
  };
}
