"""The recordings that a command names, and where each one's results go."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
class Input:
    file: str
    """As it was given, or found."""
    stem: Path
    """Of its results, under the output folder."""


def find_inputs(arguments: Sequence[str]) -> list[Input]:
    """`talk.m4a` gives `talk`. Inputs that would share that keep their endings or folders."""
    found = [pair for given in arguments for pair in _found(given, is_alone=len(arguments) == 1)]
    places = {os.path.abspath(file): name for file, name in found}
    for clash in _repeated(list(places.values())):
        twins = [place for place, name in places.items() if _key(name) == clash]
        places |= {twin: Path(twin).relative_to(os.path.commonpath(twins)) for twin in twins}
    shared = _repeated([name.with_suffix("") for name in places.values()])
    stems = {
        p: n if _key(n.with_suffix("")) in shared else n.with_suffix("") for p, n in places.items()
    }
    return [Input(file, stems[os.path.abspath(file)]) for file, _ in found]


def without_repeats(inputs: Sequence[Input]) -> list[Input]:
    """For an output folder, in which no two may write the same file."""
    distinct = list({os.path.abspath(each.file): each for each in inputs}.values())
    counts = Counter(each.stem for each in distinct)
    if clash := next((stem for stem, count in counts.items() if count > 1), None):
        raise OptionError(f"Several inputs would be written under the name {clash}.")
    return distinct


def _found(given: str, *, is_alone: bool) -> Iterator[tuple[str, Path]]:
    """A folder among other inputs is mirrored with its own name."""
    if given == STDIN or not os.path.isdir(given):
        yield given, Path("stdin" if given == STDIN else Path(given).name or "input")
        return
    files, own_name = sorted(_media_in(given)), "" if is_alone else Path(given).resolve().name
    if not files:
        yield given, Path(own_name or "input")  # It fails, and says why.
    yield from ((file, own_name / Path(file).relative_to(given)) for file in files)


def _media_in(folder: str) -> Iterator[str]:
    """Hidden files are passed over, such as the `._talk.m4a` that a Mac leaves on a drive."""
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if not name.startswith(".") and Path(name).suffix[1:].lower() in MEDIA_SUFFIXES:
                yield os.path.join(parent, name)
    yield from (error.filename for error in unreadable if error.filename != folder)


def _key(path: Path) -> str:
    return str(path).casefold()  # A Mac's disk doesn't tell cases apart.


def _repeated(paths: Sequence[Path]) -> set[str]:
    return {key for key, count in Counter(map(_key, paths)).items() if count > 1}
