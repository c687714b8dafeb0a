"""Turn each repair off in turn, and count what it mends and what it spoils.

    python benchmarks/ablation.py --memo FOLDER MANIFEST... [--model NAME] [--changes FILE]

A manifest has a JSON object on each line, with `audio`, `text` and `language`, and perhaps
`words` with their times. docs/accuracy.md has the method and the results.
"""

import argparse
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TextIO
from unittest.mock import patch

import trials
from machine import processor
from memo import Meter, memoised_model
from repairs import Repair, all_repairs, watching
from scoring import Change, accuracy, is_exact, mark_changes, word_changes
from trials import Group, Trial

from wordspan import Transcriber, Transcript
from wordspan.pipeline import runner

MODELS = ("granite-5-ctc", "parakeet-tdt-0-6b-v3")
MARKS = "Marks and capitals"
COLUMNS = (*(group.value for group in Group), MARKS)


@dataclass(frozen=True)
class Finding:
    repair: str
    column: str
    source: str
    change: Change


@dataclass
class Results:
    """Of one model."""

    answers: list[tuple[Trial, Transcript]] = field(default_factory=list)
    """With every repair on."""
    findings: list[Finding] = field(default_factory=list)
    total_s: Counter[Group] = field(default_factory=Counter)
    repairs_s: Counter[tuple[str, Group]] = field(default_factory=Counter)
    acted: set[str] = field(default_factory=set)


class Ablation:
    def __init__(self, model: str, memo: Path, changes: TextIO) -> None:
        self._name, self._changes = model, changes
        self._meter, self._repairs = Meter(), all_repairs()
        self._model = memoised_model(model, memo, self._meter)
        self._transcriber = Transcriber(self._model)

    def run(self, inputs: Iterable[Trial]) -> Results:
        results = Results()
        for trial in inputs:
            if trial.group == Group.SEAMS:
                self._run_in_short_windows(trial, results)
            elif trial.group != Group.NAMED or trial.row["language"] in self._model.spec.languages:
                self._run_trial(trial, results)
        return results

    def _run_in_short_windows(self, trial: Trial, results: Results) -> None:
        """Its reference is the model's own answer with no cut, which has marks and capitals."""
        uncut, _ = self._transcribe(trial)
        trial = replace(trial, row={**trial.row, "text": uncut.text})
        short = partial(runner.window_spec, longest_s=trials.WINDOW_S)
        with patch.object(runner, "window_spec", short):
            self._run_trial(trial, results)

    def _run_trial(self, trial: Trial, results: Results) -> None:
        started_s, spent_s = time.process_time(), self._meter.spent_s
        with watching(self._repairs, self._meter) as watch:
            answer, graphs_s = self._transcribe(trial)
        host_s = time.process_time() - started_s - (self._meter.spent_s - spent_s)
        results.answers.append((trial, answer))
        results.total_s[trial.group] += host_s + graphs_s
        for repair in self._repairs:
            results.repairs_s[repair.name, trial.group] += watch.own_s[repair.name]
            if repair.name in watch.acted and _is_judged(repair, trial):
                with repair.install(repair.bypass):
                    without, fewer_s = self._transcribe(trial, spans="frames")
                results.acted.add(repair.name)
                results.repairs_s[repair.name, trial.group] += graphs_s - fewer_s
                if trial.row["language"] not in (*self._model.spec.languages, "und"):
                    continue  # Every word is wrong, with the repair and without.
                for finding in _findings(repair, trial, without.text, answer.text):
                    results.findings.append(finding)
                    print(_listed(self._name, finding), file=self._changes, flush=True)

    def _transcribe(self, trial: Trial, **options: str) -> tuple[Transcript, float]:
        """The answer, and the seconds that its runs of the model's graphs cost."""
        before_s = self._meter.graphs_s
        answer = self._transcriber.transcribe(**trial.request, **options)
        return answer, self._meter.graphs_s - before_s


def _is_judged(repair: Repair, trial: Trial) -> bool:
    """Naming a recording's language only adds the binding. The rest would be counted twice."""
    return trial.group != Group.NAMED or repair.name == "alphabet_binding"


def _findings(repair: Repair, trial: Trial, without: str, repaired: str) -> Iterator[Finding]:
    if without == repaired:
        return
    for change in word_changes(trial.row, without, repaired):
        yield Finding(repair.name, trial.group.value, trial.source, change)
    if trial.has_marks:
        for change in mark_changes(trial.row, without, repaired):
            yield Finding(repair.name, MARKS, trial.source, change)


def all_trials(manifests: Sequence[Path], seed: int) -> Iterator[Trial]:
    for manifest in manifests:
        print(manifest, file=sys.stderr)
        recordings = trials.recordings(manifest)
        yield from recordings
        yield from map(trials.with_language, recordings)
        yield from trials.in_short_windows(recordings, seed)
        yield from trials.phrases(recordings, seed)
        yield from trials.lone_words(recordings, seed)
    yield from trials.tones(seed)


def print_accuracy(results: Results) -> None:
    by_set = defaultdict[tuple[Group, str], list[tuple[Trial, Transcript]]](list)
    for trial, answer in results.answers:
        by_set[trial.group, trial.source].append((trial, answer))
    _print_head("Set", "Input", "Exact", "Warned", "Words", "WER", "AUROC", "Spans, ms")
    for (group, source), pairs in by_set.items():
        rows = [trial.row for trial, _ in pairs]
        answers = [answer for _, answer in pairs]
        exact = sum(is_exact(trial.row, answer.text) for trial, answer in pairs)
        warned = sum(bool(answer.warnings) for answer in answers)
        cells = [source, group.value, f"{exact} of {len(pairs)}", warned]
        if group in (Group.RECORDINGS, Group.NAMED):
            found = accuracy(rows, answers)
            cells += [found.words, f"{found.wer:.2f}"]
            cells += [_rounded(found.auroc, 3), _rounded(found.boundary_ms, 1)]
        _print_row(*cells)


def print_repairs(results: Results, held_out: Sequence[str]) -> None:
    """Each cell is mended : spoiled. A repair that never acted with this model has no row."""
    _print_head("Repair", *COLUMNS, "Held out: words", "Held out: marks", "Time", "On lone words")
    for repair in all_repairs():
        if repair.name not in results.acted:
            continue
        own = [finding for finding in results.findings if finding.repair == repair.name]
        unseen = [finding for finding in own if finding.source in held_out]
        cells = [_score(f for f in own if f.column == column) for column in COLUMNS]
        cells.append(_score(f for f in unseen if f.column != MARKS))
        cells.append(_score(f for f in unseen if f.column == MARKS))
        cells += [_share(results, repair, group) for group in (Group.RECORDINGS, Group.WORDS)]
        _print_row(f"`{repair.name}`", *cells)


def _score(findings: Iterable[Finding]) -> str:
    gains = [finding.change.gain for finding in findings]
    mended = sum(gain for gain in gains if gain > 0)
    spoiled = -sum(gain for gain in gains if gain < 0)
    return f"{mended} : {spoiled}" if gains else ""


def _share(results: Results, repair: Repair, group: Group) -> str:
    total_s = results.total_s[group]
    return f"{results.repairs_s[repair.name, group] / total_s:.1%}" if total_s else ""


def _rounded(value: float | None, places: int) -> str:
    return "" if value is None else f"{value:.{places}f}"


def _print_head(*names: str) -> None:
    print()
    _print_row(*names)
    print("|---" * len(names) + "|")


def _print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _listed(model: str, finding: Finding) -> str:
    change = finding.change
    place = model, finding.repair, finding.column, finding.source
    return "\t".join([*place, f"{change.gain:+}", change.without, change.repaired])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifests", nargs="+", type=Path, metavar="MANIFEST")
    parser.add_argument(
        "--memo",
        type=Path,
        required=True,
        help="a folder for the graphs' outputs; empty it when weights or kernels change",
    )
    parser.add_argument("--model", action="append", help=f"default: {' and '.join(MODELS)}")
    parser.add_argument(
        "--held-out",
        action="append",
        default=[],
        metavar="SET",
        help="the folder's name of a manifest on which no repair was tuned",
    )
    parser.add_argument("--changes", type=Path, default=os.devnull, help="list each change here")
    parser.add_argument("--seed", type=int, default=0, help="for the clips and the tones")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    print(processor())
    with arguments.changes.open("w", encoding="utf-8") as changes:
        for model in arguments.model or MODELS:
            inputs = all_trials(arguments.manifests, arguments.seed)
            results = Ablation(model, arguments.memo, changes).run(inputs)
            print(f"\n## {model}")
            print_accuracy(results)
            print_repairs(results, [*arguments.held_out, trials.TONES])


if __name__ == "__main__":
    main()
