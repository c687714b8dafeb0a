// Cutting a stretch of AAC out of an M4A, MP4 or MOV file, by its table of packets.

const RATES_HZ = [
  96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000,
];
const LOW_COMPLEXITY = 2;
const PACKET_SAMPLES = 1024;
const LEAD_PACKETS = 2; // Each overlaps the one before it.
const MAX_PADDING_PACKETS = 3;
const MAX_TOP_BOXES = 64;

const read = async (file, from, to) => new DataView(await file.slice(from, to).arrayBuffer());
const nameAt = (view, at) =>
  String.fromCharCode(...new Uint8Array(view.buffer, view.byteOffset + at, 4));

async function movieBox(file) {
  for (let at = 0, seen = 0; at + 16 <= file.size && seen < MAX_TOP_BOXES; seen++) {
    const head = await read(file, at, at + 16);
    const size = head.getUint32(0) === 1 ? Number(head.getBigUint64(8)) : head.getUint32(0);
    if (!at && nameAt(head, 4) !== "ftyp") break;
    if (nameAt(head, 4) === "moov") return read(file, at + 8, at + size);
    at += size;
  }
  return null;
}

function* children(box, name) {
  for (let at = 0, size; at + 8 <= box.byteLength; at += size) {
    if ((size = box.getUint32(at)) < 8) return;
    if (nameAt(box, at + 4) !== name) continue;
    yield new DataView(box.buffer, box.byteOffset + at + 8, size - 8);
  }
}

const find = (box, path) =>
  path.split("/").reduce((parent, name) => parent && children(parent, name).next().value, box);

/** The two bytes that name the AAC profile, rate and channels. They lie in nested descriptors. */
function aacConfig(descriptions) {
  let at = 0;
  while (at + 4 <= descriptions.byteLength && nameAt(descriptions, at) !== "esds") at++;
  if (at + 4 > descriptions.byteLength) return 0;
  at += 8;
  for (const fieldBytes of [3, 13, 0]) {
    while (descriptions.getUint8(++at) & 0x80); // Past the tag, and a length of 7 bits to a byte.
    at += 1 + fieldBytes;
  }
  return descriptions.getUint16(at);
}

/** Where each packet starts and ends. They lie in chunks, which come in runs of one size. */
function packetRanges(table) {
  const [sizes, runs, narrow, wide] = ["stsz", "stsc", "stco", "co64"].map((n) => find(table, n));
  const ranges = [];
  for (let chunk = 0, run = 0; chunk < (narrow ?? wide).getUint32(4); chunk++) {
    if (run + 1 < runs.getUint32(4) && runs.getUint32(20 + 12 * run) === chunk + 1) run++;
    let at = narrow ? narrow.getUint32(8 + 4 * chunk) : Number(wide.getBigUint64(8 + 8 * chunk));
    for (let left = runs.getUint32(12 + 12 * run); left > 0; left--) {
      ranges.push([at, (at += sizes.getUint32(12 + 4 * ranges.length))]);
    }
  }
  return ranges;
}

/** The encoder's delay, which the edit list skips. An edit at -1 only holds the track back. */
function skippedSamples(track) {
  const edits = find(track, "edts/elst");
  for (let index = 0; index < (edits?.getUint32(4) ?? 0); index++) {
    const start = edits.getInt32(edits.getUint8(0) ? 20 + 20 * index : 12 + 12 * index);
    if (start >= 0) return start;
  }
  return 0;
}

/** With this before it, a packet can be decoded without its container. */
function adtsHeader(config, packetBytes) {
  const [rate, channels, size] = [(config >> 7) & 15, (config >> 3) & 7, packetBytes + 7];
  const layout = [0x40 | (rate << 2) | (channels >> 2), (channels << 6) | (size >> 11)];
  return [0xff, 0xf1, ...layout, size >> 3, (size << 5) | 0x1f, 0xfc];
}

async function asAdts(file, config, ranges) {
  const offset = ranges[0][0];
  const bytes = new Uint8Array((await read(file, offset, ranges.at(-1)[1])).buffer);
  const stream = new Uint8Array(ranges.reduce((sum, [from, to]) => sum + 7 + to - from, 0));
  let at = 0;
  for (const [from, to] of ranges) {
    stream.set(adtsHeader(config, to - from), at);
    stream.set(bytes.subarray(from - offset, to - offset), at + 7);
    at += 7 + to - from;
  }
  return new Blob([stream]);
}

/** `cut(first, last)` gives a file that holds those samples, and the sample at which it ends. */
export async function mp4Cutter(file, samples, rate) {
  const movie = await movieBox(file);
  const isSound = (track) => nameAt(find(track, "mdia/hdlr"), 8) === "soun";
  const tracks = movie ? [...children(movie, "trak")].filter(isSound) : [];
  if (tracks.length !== 1) return null;
  const table = find(tracks[0], "mdia/minf/stbl");
  const config = aacConfig(find(table, "stsd"));
  if (config >> 11 !== LOW_COMPLEXITY || RATES_HZ[(config >> 7) & 15] !== rate) return null;
  const [ranges, skipped] = [packetRanges(table), skippedSamples(tracks[0])];
  const surplus = ranges.length * PACKET_SAMPLES - skipped - samples;
  if (surplus < 0 || surplus > MAX_PADDING_PACKETS * PACKET_SAMPLES) return null;
  return async (first, last) => {
    const from = Math.max(Math.floor((first + skipped) / PACKET_SAMPLES) - LEAD_PACKETS, 0);
    const to = Math.min(Math.ceil((last + skipped) / PACKET_SAMPLES) + 1, ranges.length);
    return [await asAdts(file, config, ranges.slice(from, to)), to * PACKET_SAMPLES - skipped];
  };
}
