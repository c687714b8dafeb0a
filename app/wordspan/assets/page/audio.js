// Getting at a recording's samples. Decoded whole, an hour of stereo takes over a gigabyte, so WAV,
// MP3 and MP4 are decoded a stretch at a time, and other formats only if they are short.

import { mp3Cutter } from "./mp3.js";
import { mp4Cutter } from "./mp4.js";
import { wavCutter } from "./wav.js";

const MIN_RATE_HZ = 8000;
const MAX_RATE_HZ = 48000;
// A browser that doesn't tell its memory gets a phone's share: 11 minutes at 44.1 kHz.
const MAX_WHOLE_SAMPLES = 7.5e6 * Math.min(navigator.deviceMemory ?? 4, 8);
const MAX_WHOLE_BYTES = 8 * MAX_WHOLE_SAMPLES;
const MAX_DIFFERENCE_S = 0.2;
const METADATA_MS = 5000;

/**
 * `read(startS, endS)` gives a buffer that holds that stretch, and the time at which the buffer
 * starts. The audio is null if the file is too long, or if the browser can't decode it.
 */
export async function openAudio(file, { samples, sample_rate: fileRate }) {
  const rate = Math.min(Math.max(fileRate, MIN_RATE_HZ), MAX_RATE_HZ);
  const context = new OfflineAudioContext(1, 1, rate);
  const decode = async (blob) => context.decodeAudioData(await blob.arrayBuffer());
  for (const cutter of [wavCutter, mp4Cutter, mp3Cutter]) {
    const read = await inPieces(cutter, decode, file, samples, fileRate).catch(() => null);
    if (read) return { rate, read };
  }
  if (samples > MAX_WHOLE_SAMPLES || file.size > MAX_WHOLE_BYTES) return null;
  const buffer = await decode(file).catch(() => null);
  if (!buffer) return null;
  const isShifted = Math.abs(buffer.duration - samples / fileRate) > MAX_DIFFERENCE_S;
  return { rate, isShifted, read: async () => ({ buffer, startS: 0 }) };
}

async function inPieces(cutter, decode, file, samples, rate) {
  const cut = await cutter(file, samples, rate);
  if (!cut) return null;
  const read = async (startS, endS) => {
    const last = Math.min(Math.ceil(endS * rate), samples);
    const [piece, end] = await cut(Math.min(Math.floor(startS * rate), last - 1), last);
    const buffer = await decode(piece);
    // Counted from the end, since a decoder may drop frames that lack their lead.
    return { buffer, startS: end / rate - buffer.duration };
  };
  await read(0, 1); // The browser may lack the codec.
  return read;
}

/** An audio element that has read the file's header, or null if the browser can't play it. */
export function openMedia(file) {
  const media = new Audio(URL.createObjectURL(file));
  media.preload = "metadata";
  return new Promise((resolve) => {
    media.onloadedmetadata = () => resolve(true);
    media.onerror = () => resolve(false);
    setTimeout(resolve, METADATA_MS, true); // Some phones load nothing until they are told to play.
  }).then((canPlay) => (canPlay ? media : closeMedia(media)));
}

export function closeMedia(media) {
  URL.revokeObjectURL(media.src);
  media.removeAttribute("src");
  media.load();
  return null;
}

/** The length in seconds that the header claims, or NaN. */
export async function expectedSeconds(file) {
  const media = await openMedia(file);
  if (!media) return NaN;
  const { duration } = media;
  closeMedia(media);
  return Number.isFinite(duration) ? duration : NaN;
}
