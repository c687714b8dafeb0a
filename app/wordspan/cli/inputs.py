"""The recordings that a command names, and where each one's results go."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wordspan.errors import OptionError

STDIN = "-"
# Only in a folder. A file that is named is recognised by its content.
MEDIA_SUFFIXES = frozenset(
    """3g2 3ga 3gp aac ac3 aif aifc aiff amr ape asf au avi awb bwf caf dss dts eac3 flac flv gsm
    m2ts m4a m4b m4r m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mpga mts mxf oga ogg ogv opus qta ra rm
    sph spx ts tta vob w64 wav wave weba webm wma wmv wv""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Kind:
    """What a folder is searched for."""

    suffixes: frozenset[str]
    none_found: str


MEDIA = Kind(MEDIA_SUFFIXES, "No audio or video file could be found in this directory.")
SAVED_ANSWERS = Kind(frozenset(["json"]), "No JSON file could be found in this directory.")


@dataclass(frozen=True)
class Input:
    file: str
    """As it was given, or found."""
    stem: Path
    """Of its results, under the output folder."""
    fault: str | None = None
    """Why it is not to be opened."""


def find_inputs(arguments: Sequence[str], kind: Kind = MEDIA) -> list[Input]:
    """`talk.m4a` gives `talk`. Inputs that would share that keep their endings or folders."""
    found = [
        each for given in arguments for each in _found(given, kind, is_alone=len(arguments) == 1)
    ]
    names = _with_folders({os.path.abspath(each.file): each.stem for each in found})
    counts = Counter(_key(name.with_suffix("")) for name in names.values())
    inputs = []
    for each in found:
        name = names[os.path.abspath(each.file)]
        bare = name.with_suffix("")
        inputs.append(replace(each, stem=bare if counts[_key(bare)] == 1 else name))
    return inputs


def _with_folders(names: Mapping[str, Path]) -> dict[str, Path]:
    """Files of one name get as many of their folders as tell them apart."""
    namesakes = defaultdict[str, list[str]](list)
    for file, name in names.items():
        namesakes[_key(name)].append(file)
    distinct = dict(names)
    for files in namesakes.values():
        if len(files) > 1:
            common = os.path.commonpath(files)
            distinct |= {file: Path(file).relative_to(common) for file in files}
    return distinct


def without_repeats(inputs: Sequence[Input]) -> list[Input]:
    """For an output folder, in which no two may write the same file."""
    distinct = list({os.path.abspath(each.file): each for each in inputs}.values())
    counts = Counter(each.stem for each in distinct)
    if clash := next((stem for stem, count in counts.items() if count > 1), None):
        raise OptionError(f"Several inputs would be written under the name {clash}.")
    return distinct


def _found(given: str, kind: Kind, *, is_alone: bool) -> Iterator[Input]:
    """With their endings. A folder among other inputs is mirrored with its own name."""
    if given == STDIN or not os.path.isdir(given):
        yield Input(given, Path("stdin" if given == STDIN else Path(given).name or "input"))
        return
    files, own_name = sorted(_files_in(given, kind)), "" if is_alone else Path(given).resolve().name
    if not files:
        yield Input(given, Path(own_name or "input"), kind.none_found)
    for file in files:
        yield Input(file, own_name / Path(file).relative_to(given), _fault(file, kind))


def _fault(file: str, kind: Kind) -> str | None:
    """A pipe that nobody named may have no writer, and would be waited on for ever."""
    if os.path.isdir(file):
        return kind.none_found
    return "It is no regular file." if os.path.exists(file) and not os.path.isfile(file) else None


def _files_in(folder: str, kind: Kind) -> Iterator[str]:
    """Hidden files are passed over, such as the `._talk.m4a` that a Mac leaves on a drive."""
    unreadable: list[OSError] = []
    seen = {os.path.realpath(folder)}
    for parent, folders, names in os.walk(folder, onerror=unreadable.append, followlinks=True):
        shown = sorted(name for name in folders if not name.startswith("."))
        folders[:] = [name for name in shown if _is_new(os.path.join(parent, name), folder, seen)]
        for name in names:
            if not name.startswith(".") and Path(name).suffix[1:].lower() in kind.suffixes:
                yield os.path.join(parent, name)
    yield from (error.filename for error in unreadable if error.filename != folder)


def _is_new(folder: str, root: str, seen: set[str]) -> bool:
    """A link may lead to a folder that is searched anyway, or round in a circle."""
    real = os.path.realpath(folder)
    is_shortcut = os.path.islink(folder) and Path(real).is_relative_to(os.path.realpath(root))
    if real in seen or is_shortcut:
        return False
    seen.add(real)
    return True


def _key(path: Path) -> str:
    return str(path).casefold()  # A Mac's disk doesn't tell cases apart.
