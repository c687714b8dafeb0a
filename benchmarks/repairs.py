"""Every repair by its name, and the means to watch it or to turn it off from outside."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch

import numpy as np
from memo import Meter

from wordspan.audio.windows import Window
from wordspan.families.base import Resources
from wordspan.families.granite import driver as granite
from wordspan.inference import review
from wordspan.words import punctuation

Function = Callable[..., Any]


@dataclass(frozen=True)
class Repair:
    name: str
    function: Function
    """As the product has it."""
    bypass: Function
    """Takes the same arguments, and does nothing."""
    install: Callable[[Function], Any]
    """Gives a context in which another function stands in its place."""


@dataclass
class Watch:
    """What the repairs did during one request."""

    acted: set[str] = field(default_factory=set)
    """Turning off any other would change nothing."""
    own_s: Counter[str] = field(default_factory=Counter)
    """Processor time, outside the model's graphs."""


def all_repairs() -> list[Repair]:
    passes = [_listed(review, "PASSES", entry) for entry in review.PASSES]
    rules = [_listed(punctuation, "TEXT_RULES", entry) for entry in punctuation.TEXT_RULES]
    return [*_in_drivers(), *passes, *rules]


@contextmanager
def watching(repairs: Sequence[Repair], meter: Meter) -> Iterator[Watch]:
    watch = Watch()
    with ExitStack() as stack:
        for repair in repairs:
            stack.enter_context(repair.install(_watched(repair, watch, meter)))
        yield watch


def _in_drivers() -> list[Repair]:
    lookahead = Repair(
        "lookahead",
        Window.with_lookahead.fget,
        lambda window: window.samples,
        lambda function: patch.object(Window, "with_lookahead", property(function)),
    )
    return [
        _attribute("tail_padding", granite, "ends_in_speech", lambda *_: False),
        lookahead,
        _attribute("alphabet_binding", Resources, "costs", lambda *_: None),
    ]


def _attribute(name: str, owner: object, attribute: str, bypass: Function) -> Repair:
    def install(function: Function) -> Any:
        return patch.object(owner, attribute, function)

    return Repair(name, getattr(owner, attribute), bypass, install)


def _listed(module: object, list_name: str, entry: Any) -> Repair:
    """A review pass or a text rule."""

    def install(function: Function) -> Any:
        entries = [
            replace(other, apply=function) if other.name == entry.name else other
            for other in getattr(module, list_name)
        ]
        return patch.object(module, list_name, entries)

    def bypass(given: Any, *_: Any) -> Any:
        return None if isinstance(entry, punctuation.SeamRule) else given

    return Repair(entry.name, entry.apply, bypass, install)


def _watched(repair: Repair, watch: Watch, meter: Meter) -> Function:
    def function(*arguments: Any) -> Any:
        started_s, spent_s, runs = time.thread_time(), meter.spent_s, meter.runs
        result = repair.function(*arguments)
        watch.own_s[repair.name] += time.thread_time() - started_s - (meter.spent_s - spent_s)
        if meter.runs > runs or not _is_same(result, repair.bypass(*arguments)):
            watch.acted.add(repair.name)
        return result

    return function


def _is_same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, np.ndarray):
        return np.array_equal(ours, theirs)
    if isinstance(ours, list | tuple) and theirs is not None:
        return len(ours) == len(theirs) and all(map(_is_same, ours, theirs))
    return ours == theirs
