"""The manifest, schema 1: one JSON file that describes a bundle. docs/bundles.md lists its keys."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, InstanceOf, ValidationError, model_validator

from wordspan.backends import BACKENDS, PORTABLE
from wordspan.backends.base import CPU, Backend, GraphSpec
from wordspan.bundles.vocabulary import TokenizerKind
from wordspan.errors import ModelError
from wordspan.families import FAMILIES
from wordspan.families.base import Family
from wordspan.families.spec import ModelSpec, Section, require, require_equal

MANIFEST_FILE = "manifest.json"
SCHEMA = 1


def _stays_inside(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
        raise ValueError(f"{name!r} is not a path inside the bundle's folder")
    return name


FileName = Annotated[str, AfterValidator(_stays_inside)]


class Target(Section):
    backend: str
    min_os: Annotated[str, Field(pattern=r"^macOS\d+$")] | None = None
    avoid: tuple[str, ...] = ()
    """Devices that are tried only when they are asked for."""
    note: str = ""


class GraphEntry(Section):
    role: str
    backend: str | None = None
    """Where it is not the target's."""
    package: FileName
    weights: FileName | None = None
    """For a backend that keeps them in a second file."""
    compiled: FileName | None = None
    """The package's name once it is compiled on the device. It is not in the bundle."""
    seq: Literal[1] = 1
    ctx: Literal[0] = 0
    precision: str
    compute_units: str = CPU
    stateful: Literal[False] = False


class HostFiles(Section):
    tokenizer: FileName
    tokenizer_kind: TokenizerKind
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
    wer_max: float = Field(ge=0)
    min_tok_per_s: float = Field(ge=0)


class Manifest(Section):
    spec: InstanceOf[ModelSpec] = Field(exclude=True)
    """The family's part. In the file, its keys stand beside the others."""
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
    default_precision: Literal["int8", "fp32"] = Field("fp32", alias="onnx_precision")
    """int8 only for weights on which it has been measured."""
    target: Target
    artifacts: Artifacts
    state: State
    success: Success
    plan: dict[str, Any]
    """It only repeats other keys."""

    @property
    def model_family(self) -> Family[Any]:
        return FAMILIES[self.spec.arch.model_type]

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.target.backend]

    @property
    def encoder(self) -> GraphEntry:
        return self._graph("encoder")

    @property
    def files(self) -> dict[str, str]:
        """Every file that the bundle must hold, by the key that names it."""
        host = self.artifacts.host
        files = {"artifacts.host.tokenizer": host.tokenizer, "artifacts.host.embed": host.embed}
        for key, graph in self.artifacts.graphs.items():
            files[f"artifacts.graphs.{key}.package"] = graph.package
            files[f"artifacts.graphs.{key}.weights"] = graph.weights
        return {key: name for key, name in files.items() if name}

    def backend_of(self, role: str) -> Backend:
        return BACKENDS[self._graph(role).backend or self.target.backend]

    def _graph(self, role: str) -> GraphEntry:
        return next(graph for graph in self.artifacts.graphs.values() if graph.role == role)

    def precisions_on(self, backend: Backend) -> list[str]:
        """Those that suit this model. Its default there comes first."""
        unsuited = () if self.model_family.takes_int8_weights else backend.weight_only
        suited = [precision for precision in backend.precisions if precision not in unsuited]
        default = self.default_precision if backend is PORTABLE else suited[0]
        return sorted(suited, key=lambda precision: precision != default)

    def precision_on(self, backend: Backend, wanted: str | None = None) -> str:
        """The one that is wanted if it suits, or else the model's default there."""
        suited = self.precisions_on(backend)
        return wanted if wanted and wanted in suited else suited[0]

    def graphs(self, folder: Path, device: str | None = None) -> dict[str, GraphSpec]:
        """By role, as the backends take them. `device` overrides the encoder's own."""
        entries = self.artifacts.graphs.values()
        return {graph.role: self._graph_spec(graph, folder, device) for graph in entries}

    def _graph_spec(self, graph: GraphEntry, folder: Path, device: str | None) -> GraphSpec:
        backend = self.backend_of(graph.role)
        files = {key: folder / getattr(graph, key) for key in backend.suffixes}
        if graph is not self.encoder:
            # A step runs once a token, and reaching an accelerator would take longer than that.
            is_own = backend is self.backend and not backend.accelerators
            return GraphSpec(files, graph.precision, device if device and is_own else CPU)
        device = device or graph.compute_units
        return GraphSpec(files, graph.precision, device, self.spec.audio.buckets)

    def fields(self) -> dict[str, Any]:
        """As in the file."""
        spec_fields = self.spec.model_dump(mode="json", exclude_unset=True)
        return spec_fields | self.model_dump(mode="json", exclude_unset=True)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _require_among("target.backend", self.target.backend, BACKENDS)
        self._check_graphs()
        for device in self.target.avoid:
            _require_among("target.avoid", device, self.backend.devices)
        if self.model_family.embedding:
            require(self.artifacts.host.embed, "artifacts.host.embed", "is missing")
        else:
            is_absent = not self.artifacts.host.embed
            require(is_absent, "artifacts.host.embed", "is of no use to this model")
        state_names = self.spec.state_names
        require_equal("state.tensors", self.state.tensors, "decode.pred_state", state_names)
        _require_same("plan", self.plan, derive_plan(self.fields()))
        return self

    def _check_graphs(self) -> None:
        roles = sorted(graph.role for graph in self.artifacts.graphs.values())
        has_each = roles == sorted(self.model_family.networks)
        require(has_each, "artifacts.graphs", f"has the roles {roles}")
        for name, graph in self.artifacts.graphs.items():
            key = f"artifacts.graphs.{name}"
            if graph.backend:
                _require_among(f"{key}.backend", graph.backend, BACKENDS)
            _check_graph(key, graph, self.backend_of(graph.role))


def _require_among(key: str, value: object, choices: Collection[str]) -> None:
    require(value in list(choices), key, f"{value!r} is not one of: {', '.join(choices)}")


def _check_graph(key: str, graph: GraphEntry, backend: Backend) -> None:
    _require_among(f"{key}.precision", graph.precision, backend.precisions)
    _require_among(f"{key}.compute_units", graph.compute_units, backend.devices)
    for file, suffix in backend.suffixes.items():
        is_named = (getattr(graph, file) or "").endswith(suffix)
        require(is_named, f"{key}.{file}", f"must name a {suffix} file")


def _require_same(key: str, given: object, derived: object) -> None:
    """Names the innermost key at which the two differ."""
    if key == "plan.steps" and isinstance(given, list) and isinstance(derived, list):
        given, derived = dict(enumerate(given)), dict(enumerate(derived))
    if isinstance(given, dict) and isinstance(derived, dict):
        for inner in given | derived:
            _require_same(f"{key}.{inner}", given.get(inner), derived.get(inner))
    require_equal(key, given, "the manifest's own", derived)


def derive_plan(fields: Mapping[str, Any]) -> dict[str, Any]:
    host = fields["artifacts"]["host"]
    decode = fields["decode"]
    args = {key: host[key] for key in ("tokenizer", "tokenizer_kind")}
    args |= fields["audio"]
    args |= {key: value for key, value in decode.items() if key not in ("pipeline", "driver")}
    return {"steps": [{"kind": "host", "op": decode["driver"], "args": args}]}


def parse_manifest(fields: Any, origin: object) -> Manifest:
    try:
        return _parse(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        complaint = problem["msg"].removeprefix("Value error, ")
        parts = (str(origin), key, complaint)
        raise ModelError(": ".join(filter(None, parts))) from error
    except ValueError as error:
        raise ModelError(f"{origin}: {error}") from error


def _parse(fields: Any) -> Manifest:
    match fields:
        case {"schema": int(schema)} if schema > SCHEMA:
            raise ValueError(f"schema: {schema} is newer than {SCHEMA}; upgrade Wordspan.")
        case {"arch": {"model_type": model_type}}:
            _require_among("arch.model_type", model_type, FAMILIES)
        case _:
            raise ValueError("arch.model_type: is missing")
    rest = dict(fields)
    spec_fields = {key: rest.pop(key) for key in ModelSpec.model_fields if key in rest}
    spec = FAMILIES[model_type].spec.model_validate(spec_fields)
    return Manifest.model_validate({"spec": spec} | rest)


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
        targets = (part.resolve() for part in (file, *file.rglob("*")))
        if not all(target.is_relative_to(folder.resolve()) for target in targets):
            raise ModelError(f"{path}: {key}: {name} links outside the bundle's folder.")
    return manifest
