"""The manifest, schema 1: one JSON file that describes a bundle. docs/bundles.md lists its keys."""

import json
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, ValidationError, model_validator

from wordspan.errors import ModelError
from wordspan.families import FAMILIES
from wordspan.families.base import Family
from wordspan.families.spec import ModelSpec, Section, require, require_equal

MANIFEST_FILE = "manifest.json"
SCHEMA = 1
MIN_MACOS = 15
PRECISIONS = {"onnx": ("int8", "fp32"), "coreml": ("fp16",)}

ComputeUnits = Literal["cpuAndNeuralEngine", "cpuAndGPU", "cpuOnly", "all"]


def _stays_inside(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
        raise ValueError(f"{name!r} is not a path inside the bundle's folder")
    return name


FileName = Annotated[str, AfterValidator(_stays_inside)]


class Target(Section):
    backend: Literal["onnx", "coreml"]
    min_os: Annotated[str, Field(pattern=r"^macOS\d+$")] | None = None
    note: str = ""

    @property
    def min_macos(self) -> int:
        return int(self.min_os.removeprefix("macOS")) if self.min_os else MIN_MACOS


class GraphEntry(Section):
    role: str
    package: FileName
    weights: FileName | None = None
    """ONNX keeps them in a second file."""
    compiled: FileName | None = None
    """Core ML's name for the package once it is compiled on the device."""
    seq: Literal[1] = 1
    ctx: Literal[0] = 0
    precision: str
    compute_units: ComputeUnits = "cpuOnly"
    stateful: Literal[False] = False


class HostFiles(Section):
    tokenizer: FileName
    tokenizer_kind: Literal["sentencepiece"]
    embed: FileName | None = None


class Artifacts(Section):
    graphs: dict[str, GraphEntry]
    host: HostFiles


class State(Section):
    name: Literal[""] = ""
    kind: Literal["explicit"] = "explicit"
    tensors: tuple[str, ...] = ()
    shared_by: tuple[()] = ()
    note: str = ""


class Success(Section):
    parity: Literal["wer"]
    wer_max: NonNegativeFloat
    min_tok_per_s: NonNegativeFloat


class PlanStep(Section):
    kind: Literal["host"]
    op: str
    args: dict[str, Any]


class Plan(Section):
    steps: tuple[PlanStep]


class Manifest(ModelSpec):
    schema_version: Literal[1] = Field(alias="schema")
    name: Annotated[str, Field(pattern=r"^[^/\x00]+$")]
    family: Literal["asr"]
    source: str
    revision: str = ""
    license: str = ""
    comment: str = ""
    download_mb: int = 0
    verified: str = ""
    """What has really run where, in a few words."""
    onnx_precision: Literal["int8", "fp32"] = "fp32"
    """int8 only for weights on which it has been measured."""
    target: Target
    artifacts: Artifacts
    state: State
    success: Success
    plan: Plan

    @property
    def model_family(self) -> Family:
        return FAMILIES[self.arch.model_type]

    @property
    def encoder(self) -> GraphEntry:
        return next(graph for graph in self.artifacts.graphs.values() if graph.role == "encoder")

    @property
    def files(self) -> dict[str, str]:
        """Every file that the bundle must hold, by the key that names it."""
        host = self.artifacts.host
        files = {"artifacts.host.tokenizer": host.tokenizer, "artifacts.host.embed": host.embed}
        for key, graph in self.artifacts.graphs.items():
            files[f"artifacts.graphs.{key}.package"] = graph.package
            files[f"artifacts.graphs.{key}.weights"] = graph.weights
        return {key: name for key, name in files.items() if name}

    def buckets_of(self, graph: GraphEntry) -> tuple[int, ...]:
        """The lengths at which Core ML has this graph."""
        return self.audio.buckets if graph.role in self.model_family.bucketed else ()

    def fields(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    @model_validator(mode="after")
    def _can_be_obeyed(self) -> Self:
        _require_among("arch.model_type", self.arch.model_type, FAMILIES)
        family, graphs = self.model_family, self.artifacts.graphs
        _require_among("audio.flavor", self.audio.flavor, family.frontends)
        _require_among("decode.driver", self.decode.driver, family.drivers)
        family.check(self)
        roles = sorted(graph.role for graph in graphs.values())
        require(roles == sorted(family.networks), "artifacts.graphs", f"has the roles {roles}")
        for key, graph in graphs.items():
            _check_graph(f"artifacts.graphs.{key}", graph, self.target.backend)
        has_embed = bool(self.artifacts.host.embed)
        complaint = "is of no use to this model" if has_embed else "is missing"
        require(has_embed == bool(family.embedding), "artifacts.host.embed", complaint)
        state = self.decode.pred_state
        require_equal("state.tensors", self.state.tensors, "decode.pred_state", state)
        _check_plan(self.plan.steps[0], derive_plan(self.fields())["steps"][0])
        return self


def _require_among(key: str, value: str, choices: Any) -> None:
    require(value in choices, key, f"{value!r} is not one of: {', '.join(choices)}")


def _check_graph(key: str, graph: GraphEntry, backend: str) -> None:
    _require_among(f"{key}.precision", graph.precision, PRECISIONS[backend])
    if backend == "coreml":
        require(graph.package.endswith(".mlpackage"), f"{key}.package", "must be an .mlpackage")
        is_named = graph.compiled and graph.compiled.endswith(".mlmodelc")
        require(is_named, f"{key}.compiled", "must name an .mlmodelc")
    else:
        _require_among(f"{key}.compute_units", graph.compute_units, ["cpuOnly"])


def _check_plan(step: PlanStep, derived: Mapping[str, Any]) -> None:
    require_equal("plan.steps.0.op", step.op, "decode.driver", derived["op"])
    for key in step.args | derived["args"]:
        ours, theirs = step.args.get(key), derived["args"].get(key)
        require_equal(f"plan.steps.0.args.{key}", ours, f"the manifest's own {key}", theirs)


def derive_plan(fields: Mapping[str, Any]) -> dict[str, Any]:
    host, decode = fields["artifacts"]["host"], fields["decode"]
    args = {key: host[key] for key in ("tokenizer", "tokenizer_kind")} | fields["audio"]
    args |= {key: value for key, value in decode.items() if key not in ("pipeline", "driver")}
    return {"steps": [{"kind": "host", "op": decode["driver"], "args": args}]}


def parse_manifest(fields: Any, origin: object) -> Manifest:
    schema = fields.get("schema") if isinstance(fields, dict) else None
    if isinstance(schema, int) and schema > SCHEMA:
        raise ModelError(f"{origin}: schema: {schema} is newer than {SCHEMA}; upgrade Wordspan.")
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        key, complaint = ".".join(map(str, problem["loc"])), problem["msg"]
        parts = (str(origin), key, complaint.removeprefix("Value error, "))
        raise ModelError(": ".join(filter(None, parts))) from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise ModelError(f"Can't read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ModelError(f"{path} is not JSON: {error}.") from error


def read_manifest(path: Path) -> Manifest:
    return parse_manifest(read_json(path), path)


def read_bundle_manifest(folder: Path) -> Manifest:
    """Also refuses a bundle whose files are missing, or are links that lead out of it."""
    path = folder / MANIFEST_FILE
    manifest = read_manifest(path)
    for key, name in manifest.files.items():
        file = folder / name
        if not file.exists():
            raise ModelError(f"{path}: {key}: {name} is missing from the bundle.")
        if not all(p.resolve().is_relative_to(folder.resolve()) for p in (file, *file.rglob("*"))):
            raise ModelError(f"{path}: {key}: {name} links outside the bundle's folder.")
    return manifest
