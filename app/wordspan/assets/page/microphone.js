// The microphone, as blocks of mono 16-bit samples at the device's own rate.

const CAUSES = {
  NotAllowedError: "The microphone is blocked. Allow it for this page, in the browser's settings.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone can't be opened. Another program may be using it.",
};
const INSECURE = "Browsers allow the microphone only on localhost or over HTTPS.";

/** `start(onBlock, onLost)` starts the blocks, and `close()` ends them and frees the device. */
export async function openMicrophone() {
  if (!isSecureContext) throw new Error(INSECURE);
  // These filters are made for calls, and cut into words.
  const audio = { echoCancellation: false, noiseSuppression: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(CAUSES[error.name] ?? `The microphone can't be opened: ${error.message}`);
  });
  const [track] = stream.getTracks();
  const context = new AudioContext();
  let node;
  return {
    rate: context.sampleRate,
    async start(onBlock, onLost) {
      await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
      const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
      node = new AudioWorkletNode(context, "capture", mono);
      node.port.onmessage = ({ data }) => onBlock(data);
      track.onended = onLost;
      context.createMediaStreamSource(stream).connect(node);
      await context.resume();
    },
    close() {
      if (node) node.port.onmessage = null;
      if (track.readyState === "live") track.stop();
      context.close().catch(() => {}); // It may be closed already.
    },
  };
}
