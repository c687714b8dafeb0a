// Getting at a recording's samples, a stretch at a time: an hour of stereo is over a gigabyte.

import { decoded } from "./api.js";
import * as media from "./vendor.js";

const { ADTS, FLAC, MATROSKA, MP3, MP4, OGG, QTFF, WAVE, WEBM } = media;
const FORMATS = [WAVE, MP4, QTFF, MATROSKA, WEBM, OGG, FLAC, MP3, ADTS];
const [MIN_RATE_HZ, MAX_RATE_HZ] = [8000, 96000];
const LEAD_S = 0.5; // A codec's frames depend on those before them.
const MAX_DIFFERENCE_S = 0.1; // Past this, the browser and the server don't count samples alike.

/**
 * `read(startS, endS)` gives a buffer of that stretch, on the transcript's clock. What the browser
 * can't decode, or would decode otherwise than the server did, the server decodes.
 */
export async function openAudio(file, track, durationS, signal) {
  try {
    return await inBrowser(file, durationS);
  } catch {
    return inBrowser(await decoded(file, track, signal));
  }
}

const inputOf = (file) => new media.Input({ formats: FORMATS, source: new media.BlobSource(file) });

/** In seconds, or null where the browser can't tell. */
export const lengthOf = (file) =>
  inputOf(file)
    .computeDuration()
    .catch(() => null);

async function inBrowser(file, durationS) {
  const [track, ...others] = await inputOf(file).getAudioTracks();
  const rate = await track.getSampleRate();
  if (others.length || rate < MIN_RATE_HZ || rate > MAX_RATE_HZ) throw new Error("Unsuited");
  const firstS = Math.max(await track.getFirstTimestamp(), 0);
  const lengthS = (await track.computeDuration()) - firstS;
  if (Math.abs(lengthS - (durationS ?? lengthS)) > MAX_DIFFERENCE_S) throw new Error("Out of step");
  const sink = new media.AudioSampleSink(track);
  const layout = { sampleRate: rate, numberOfChannels: await track.getNumberOfChannels() };
  const read = (startS, endS) => readStretch(sink, layout, firstS + startS, firstS + endS);
  await read(0, 0.1); // The browser may lack the codec.
  return { rate, read, lengthS };
}

async function readStretch(sink, layout, startS, endS) {
  const rate = layout.sampleRate;
  const length = Math.max(Math.round(endS * rate) - Math.round(startS * rate), 1);
  const buffer = new AudioBuffer({ ...layout, length });
  let at;
  for await (const piece of sink.samples(startS - LEAD_S, endS + LEAD_S / 5)) {
    if (piece.sampleRate !== rate) throw new Error("The rate changes");
    at ??= Math.round(piece.timestamp * rate) - Math.round(startS * rate);
    const frameOffset = Math.max(-at, 0);
    const frameCount = Math.min(piece.numberOfFrames, length - at) - frameOffset;
    const channels = frameCount > 0 ? Math.min(piece.numberOfChannels, layout.numberOfChannels) : 0;
    for (let planeIndex = 0; planeIndex < channels; planeIndex++) {
      const place = buffer.getChannelData(planeIndex).subarray(at + frameOffset);
      piece.copyTo(place, { planeIndex, frameOffset, frameCount, format: "f32-planar" });
    }
    at += piece.numberOfFrames;
    piece.close();
  }
  return buffer;
}

/** A mono WAV file, from blocks of 16-bit samples. */
export async function toWav(blocks, sampleRate) {
  const target = new media.BufferTarget();
  const output = new media.Output({ format: new media.WavOutputFormat(), target });
  const source = new media.EncodedAudioPacketSource("pcm-s16");
  const decoderConfig = { codec: "pcm-s16", numberOfChannels: 1, sampleRate };
  const bytes = new Uint8Array(await new Blob(blocks).arrayBuffer());
  output.addAudioTrack(source);
  await output.start();
  await source.add(new media.EncodedPacket(bytes, "key", 0, bytes.length / 2 / sampleRate), {
    decoderConfig,
  });
  await output.finalize();
  return new File([target.buffer], "recording.wav", { type: "audio/wav" });
}

/** One channel of a buffer, or the mean of them all, as 16-bit samples. */
export function toBlock(buffer, channel) {
  const all = Array.from({ length: buffer.numberOfChannels }, (_, n) => buffer.getChannelData(n));
  const used = all[channel] ? [all[channel]] : all;
  const mean = (at) => used.reduce((sum, samples) => sum + samples[at], 0) / used.length;
  return Int16Array.from(used[0], (_, at) => 32767 * Math.min(Math.max(mean(at), -1), 1));
}
