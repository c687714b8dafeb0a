"""The manifest, schema 1: one JSON file that describes a bundle."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from wordspan.errors import ModelError
from wordspan.families import FAMILIES
from wordspan.families.base import Family
from wordspan.families.spec import ModelSpec, Section

MANIFEST_FILE = "manifest.json"


class Target(Section):
    backend: Literal["onnx"]


class GraphEntry(Section):
    role: str
    package: str
    precision: str


class HostFiles(Section):
    tokenizer: str = "tokenizer.json"


class Artifacts(Section):
    graphs: dict[str, GraphEntry]
    host: HostFiles


class Manifest(ModelSpec):
    schema_version: Literal[1] = Field(alias="schema")
    name: str
    family: Literal["asr"]
    source: str
    revision: str
    license: str
    comment: str = ""
    download_mb: int
    verified: str
    """What has really run where, in a few words."""
    onnx_precision: Literal["int8", "fp32"]
    target: Target
    artifacts: Artifacts

    @property
    def model_family(self) -> Family:
        return FAMILIES[self.arch.model_type]

    @property
    def precision(self) -> str:
        return next(iter(self.artifacts.graphs.values())).precision

    def for_target(self, backend: str, precision: str) -> Self:
        """The same model, as a bundle for one runtime."""
        graphs = {
            key: {"role": graph.role, "package": f"{key}.onnx", "precision": precision}
            for key, graph in self.artifacts.graphs.items()
        }
        artifacts = {"graphs": graphs, "host": self.artifacts.host}
        fields: dict[str, Any] = {"target": {"backend": backend}, "artifacts": artifacts}
        return self.model_validate(self.model_dump(exclude_unset=True) | fields)

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_unset=True) + "\n"


def read_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise ModelError(f"{path}: {key}: {problem['msg']}") from error
