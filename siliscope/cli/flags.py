"""The flags that say what to measure, for every command that takes them."""

import dataclasses
import functools
import inspect
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from siliscope.cli.errors import RequestError
from siliscope.hardware import architectures
from siliscope.system.paths import expanded

ARCH = "auto, cpu, opencl, or a GPU's such as sm_90 or gfx90a."
DEVICE = "Which of the visible GPUs; default: 0."
QUICK = "Fewer points and wider intervals."
FILE = "A Python file of your own benchmarks, to run in place of the suites."
SUITES = "A list such as topology,pcie; default: all."
OVERLAP_VARIABLE = "SILISCOPE_OVERLAP"  # 0 makes the suites run strictly one after another
WEEK_MINUTES = 7 * 24 * 60
_LABEL_KEY = r"[A-Za-z][A-Za-z0-9_.-]{0,39}"
_MOST_LABELS, _LONGEST_LABEL = 32, 200
_VALUE_NAMES = {
    "FILE": "config expect export file hosts",
    "FOLDER": "results history",
    "PATH": "out python",
    "LIST": "suites again",
    "N": "device seed port",
    "SECONDS": "time-limit",
    "MINUTES": "soak node-minutes",
    "KEY=VALUE": "label where",
    "NAME": "metric",
    "COLUMN": "along",
    "INCHES": "width",
    "URL": "host source url",
    "IMAGE": "base",
    "PERCENT": "tolerance",
    "RUN": "against",
    "ID": "supersedes",
}

Labels = tuple[tuple[str, str], ...]
REPEATED = list[str] | None  # the type of a flag that may be given several times


def value_name(flag_name: str) -> str:
    """What a help text calls the flag's value."""
    named = (value for value, names in _VALUE_NAMES.items() if flag_name in names.split())
    return next(named, flag_name.upper().replace("-", "_"))


def path(typed: str) -> Path | None:
    return expanded(typed) if typed else None


def whole(name: str, typed: str, most: int = 2**32 - 1) -> int:
    digits = typed.strip()
    if not (digits.isdecimal() and len(digits) < 20 and int(digits) <= most):
        raise RequestError(f"--{name} takes a whole number from 0 to {most}, not {typed!r}.")
    return int(digits)


def number(name: str, typed: str, least: float, most: float) -> float | None:
    if not typed:
        return None
    try:
        value = float(typed)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise RequestError(f"--{name} takes a number from {least:g} to {most:g}, not {typed!r}.")
    return value


def percent(name: str, typed: str) -> float | None:
    """As a share. A bare 0.03 could mean 3% or 0.03%, so the sign is needed."""
    if not typed:
        return None
    match = re.fullmatch(r"\s*(\d{1,3}(?:\.\d+)?)\s*%\s*", typed)
    if not (match and float(match[1]) > 0):
        raise RequestError(f"--{name} takes a percentage above zero, such as 3%, not {typed!r}.")
    return float(match[1]) / 100


def labels(typed: list[str]) -> Labels:
    """From `--label a=1 --label b=2`, or `--label a=1,b=2`. Any other comma is a value's own."""
    found: dict[str, str] = {}
    for pair in (each for text in typed for each in re.split(rf",\s*(?={_LABEL_KEY}=)", text)):
        key, _, value = (part.strip() for part in pair.partition("="))
        if not (re.fullmatch(_LABEL_KEY, key) and value):
            raise RequestError(
                f"--label takes key=value, as in threads=8, not {pair[:80]!r}. A key begins with "
                "a letter, and has up to 40 letters, digits and the signs _ . -"
            )
        if len(value) > _LONGEST_LABEL or not value.isprintable():
            raise RequestError(
                f"--label {key} takes one line of up to {_LONGEST_LABEL} characters."
            )
        if found.setdefault(key, value) != value:
            raise RequestError(f"--label {key} has two values, {found[key]!r} and {value!r}.")
    if len(found) > _MOST_LABELS:
        raise RequestError(f"A run takes up to {_MOST_LABELS} labels, not {len(found)}.")
    return tuple(sorted(found.items()))


def flag(default: Any, text: str, parse: Callable[[Any], Any] = str) -> Any:
    """A field of a dataclass that a command takes as a flag. One whose default is () repeats."""
    return field(default=default, metadata={"help": text, "parse": parse})


@dataclass(frozen=True)
class Measuring:
    arch: str = flag("auto", ARCH, architectures.parse)
    suites: str = flag("", SUITES)
    quick: bool = flag(False, QUICK)
    config: Path | None = flag(None, "A TOML file of suites' options.", path)
    seed: int = flag(1, "For random inputs; default: 1.", functools.partial(whole, "seed"))
    time_limit: float | None = flag(
        None, "Seconds after which a suite is stopped.", lambda t: number("time-limit", t, 1, 1e6)
    )
    soak: float | None = flag(
        None,
        "Then keep the devices under load for this many minutes, and check every result.",
        lambda typed: number("soak", typed, 0.01, WEEK_MINUTES),
    )
    out: Path | None = flag(None, "The run's folder; default: runs/<id>.", path)
    label: Labels = flag((), "A mark for the record, such as threads=8; may be repeated.", labels)


def flags_of(kind: type) -> list[dataclasses.Field[Any]]:
    return [each for each in dataclasses.fields(kind) if each.metadata]


def _as_typed(each: dataclasses.Field[Any]) -> tuple[Any, Any]:
    """A flag's default and type on the command line, before it is parsed."""
    if each.default is False:
        return False, bool
    if each.default == ():
        return None, REPEATED
    return "", str


def expand(
    command: Callable[..., Any], annotate: Callable[[str, Any, str], Any]
) -> Callable[..., Any]:
    """The command with the flags of a dataclass in place of its parameter of that class.

    Invoke and Typer both read signatures. `annotate` is given a flag's name, type and help.
    """
    own = list(inspect.signature(command).parameters.values())
    group = next((each for each in own if dataclasses.is_dataclass(each.annotation)), None)
    if group is None:
        return command
    flags = flags_of(group.annotation)

    @functools.wraps(command)
    def with_flags(*arguments: Any, **given: Any) -> Any:
        typed = {each: given.pop(each.name, "") for each in flags}
        values = {
            each.name: value if isinstance(value, bool) else each.metadata["parse"](value)
            for each, value in typed.items()
            if value not in ("", None)
        }
        return command(*arguments, **given, **{group.name: group.annotation(**values)})

    added = []
    for each in flags:
        default, kind = _as_typed(each)
        annotation = annotate(each.name, kind, each.metadata["help"])
        added.append(group.replace(name=each.name, default=default, annotation=annotation))
    place = own.index(group)
    parameters = [*own[:place], *added, *own[place + 1 :]]
    vars(with_flags)["__signature__"] = inspect.Signature(parameters)
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def allows_overlap() -> bool:
    return os.environ.get(OVERLAP_VARIABLE) != "0"
