"""Speaks to a server through an agent framework's own plugin, and prints the texts that come back.

python agents.py CLIENT PORT FILE    # 16-bit PCM at 24 kHz
"""

import asyncio
import json
import sys
from pathlib import Path

RATE, CHUNK_BYTES = 24_000, 2400
CLIENT, PORT, AUDIO = sys.argv[1], sys.argv[2], Path(sys.argv[3]).read_bytes()
BASE = f"127.0.0.1:{PORT}/v1"
CHUNKS = [AUDIO[start : start + CHUNK_BYTES] for start in range(0, len(AUDIO), CHUNK_BYTES)]


def is_whole(texts):
    return "begins" in " ".join(texts)


async def livekit(live=False):
    import aiohttp
    from livekit import rtc
    from livekit.agents.stt import SpeechEventType
    from livekit.plugins import openai

    stt = openai.STT(base_url=f"http://{BASE}", api_key="none", use_realtime=live)
    frames = [rtc.AudioFrame(chunk, RATE, 1, len(chunk) // 2) for chunk in CHUNKS]
    if not live:
        return [(await stt.recognize(frames)).alternatives[0].text]
    async with aiohttp.ClientSession() as stt._session:
        stream, texts = stt.stream(), []
        await asyncio.sleep(4)  # What is said to a socket that is then closed is lost.
        for frame in frames:
            stream.push_frame(frame)
        async for event in stream:
            if event.type == SpeechEventType.FINAL_TRANSCRIPT:
                texts.append(event.alternatives[0].text)
            if is_whole(texts):
                break
        await stream.aclose()
        await stt.aclose()
        return texts


async def pipecat(live=False):
    from pipecat.frames import frames
    from pipecat.pipeline.worker import PipelineParams
    from pipecat.services.openai.stt import OpenAIRealtimeSTTService, OpenAISTTService
    from pipecat.tests.utils import SleepFrame, run_test

    if live:
        stt = OpenAIRealtimeSTTService(base_url=f"ws://{BASE}/realtime", api_key="none")
    else:
        stt = OpenAISTTService(base_url=f"http://{BASE}", api_key="none")
    said = [
        SleepFrame(1),
        frames.VADUserStartedSpeakingFrame(),
        *(frames.InputAudioRawFrame(chunk, RATE, 1) for chunk in CHUNKS),
        frames.VADUserStoppedSpeakingFrame(),
        SleepFrame(5),
    ]
    params = PipelineParams(audio_in_sample_rate=RATE)
    passed, _ = await run_test(stt, frames_to_send=said, pipeline_params=params)
    return [frame.text for frame in passed if isinstance(frame, frames.TranscriptionFrame)]


name, _, live = CLIENT.partition("_")
print(json.dumps(asyncio.run({"livekit": livekit, "pipecat": pipecat}[name](bool(live)))))
