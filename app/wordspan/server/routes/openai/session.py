"""The settings of a Realtime transcription session, as its client writes them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from wordspan.audio.pcm import PcmFormat
from wordspan.options import Options
from wordspan.pipeline.live.sink import StreamConfig
from wordspan.pipeline.live.turns import MAX_SILENCE_MS, VadOptions
from wordspan.server.errors import validating
from wordspan.server.messages import Names
from wordspan.server.routes.openai.models import OpenAIOptions, translate_options
from wordspan.serving.service import Service

PCM_FORMATS = {
    "audio/pcm": PcmFormat(24_000),
    "audio/pcmu": PcmFormat(8_000, "ulaw"),
    "audio/pcma": PcmFormat(8_000, "alaw"),
}
# Clients that name these commit for themselves, and don't say so.
MODELS_WITHOUT_VAD = ("gpt-live-transcribe", "gpt-realtime-whisper")
SILENCE_MS_BY_EAGERNESS = {"low": 1500, "medium": 800, "auto": 800, "high": 400}

BACKLOG_S = 90  # Speech can be announced only while audio is being read.
Milliseconds = Annotated[int, Field(ge=0, le=MAX_SILENCE_MS)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Pcm(_Strict):
    type: Literal["audio/pcm"] = "audio/pcm"
    rate: Literal[24_000] = 24_000


class G711(_Strict):
    type: Literal["audio/pcmu", "audio/pcma"]
    rate: Literal[8_000] = Field(8_000, exclude=True)


class Transcription(_Strict):
    model: str | None = None
    language: str | None = None
    languages: Names | None = None
    keywords: Names | None = None
    prompt: str | None = None
    delay: Literal["minimal", "low", "medium", "high", "xhigh"] | None = None


class _Vad(_Strict):
    create_response: bool | None = None
    interrupt_response: bool | None = None


class ServerVad(_Vad):
    type: Literal["server_vad"] = "server_vad"
    threshold: Annotated[float, Field(ge=0, le=1)] = VadOptions.threshold
    prefix_padding_ms: Milliseconds = VadOptions.prefix_ms
    silence_duration_ms: Milliseconds = VadOptions.silence_ms
    idle_timeout_ms: int | None = None

    @property
    def options(self) -> VadOptions:
        return VadOptions(self.threshold, self.prefix_padding_ms, self.silence_duration_ms)


class SemanticVad(_Vad):
    type: Literal["semantic_vad"]
    eagerness: Literal["low", "medium", "high", "auto"] = "auto"

    @property
    def options(self) -> VadOptions:
        return VadOptions(silence_ms=SILENCE_MS_BY_EAGERNESS[self.eagerness])


class NoiseReduction(_Strict):
    type: Literal["near_field", "far_field"] | None = None
    strength: float | None = None


TurnDetection = Annotated[ServerVad | SemanticVad, Field(discriminator="type")]


class Input(_Strict):
    format: Annotated[Pcm | G711, Field(discriminator="type")] = Pcm()
    transcription: Transcription = Transcription()
    noise_reduction: NoiseReduction | None = None
    turn_detection: TurnDetection | None = ServerVad()


class Audio(_Strict):
    input: Input = Input()


class Session(_Strict):
    id: str
    object: Literal["realtime.transcription_session"] = "realtime.transcription_session"
    type: Literal["transcription"] = "transcription"
    audio: Audio = Audio()
    include: list[Literal["item.input_audio_transcription.logprobs"]] | None = None

    def updated(self, changes: dict[str, Any]) -> Self:
        """What is left out stays as it is, and null restores a default."""
        with validating("session", [*PCM_FORMATS, "server_vad", "semantic_vad"]):
            session = self.model_validate(_merged(self.model_dump(), changes) | {"id": self.id})
        named = (changes.get("audio") or {}).get("input") or {}
        model = (named.get("transcription") or {}).get("model")
        if model in MODELS_WITHOUT_VAD and "turn_detection" not in named:
            return session.updated({"audio": {"input": {"turn_detection": None}}})
        return session

    def shown(self, model: str) -> dict[str, Any]:
        """With the `model` that is in use, if the client has named none."""
        body = self.model_dump()
        body["audio"]["input"]["transcription"]["model"] = (
            self.audio.input.transcription.model or model
        )
        return body

    def config(self, service: Service) -> StreamConfig:
        audio, wanted = self.audio.input, self.audio.input.transcription
        theirs = OpenAIOptions.parse(wanted.model_dump(include={*OpenAIOptions.fields()}))
        ours = Options.parse(wanted.model_dump(include={*Options.fields()}))
        return StreamConfig(
            *translate_options(service, theirs, ours),
            PCM_FORMATS[audio.format.type],
            audio.turn_detection.options if audio.turn_detection else None,
            partials=False,  # A delta can't be taken back.
            backlog_s=BACKLOG_S,
        )


def _merged(current: Any, changes: Any) -> Any:
    """An object of another `type` replaces the old one whole."""
    if not isinstance(changes, dict):
        return changes
    is_alike = isinstance(current, dict) and changes.get("type") in (None, current.get("type"))
    kept = current if is_alike else {}
    merged = kept | {key: _merged(kept.get(key), value) for key, value in changes.items()}
    return {k: value for k, value in merged.items() if value is not None or k == "turn_detection"}
