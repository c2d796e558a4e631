"""What to measure, where, and with which software."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from bench.appliance.software import Software
from bench.results.record import Config
from bench.results.store import read_limited


@dataclass(frozen=True)
class Request:
    arch: str = "auto"
    suites: str = ""
    quick: bool = False
    config: Path | None = None
    device: int = 0
    seed: int | None = None
    time_limit: float | None = None
    out: Path | None = None
    replay: Config | None = None  # a record's settings, in place of suites, quick, config and seed
    native: bool = False
    locked: bool = False
    host: str | None = None
    image: str | None = None
    base: str | None = None
    lock: str | None = None  # None chooses by the card and its driver
    software: Software | None = None  # None is the running one

    def inputs(self) -> dict[str, bytes]:
        """The files that `flags` names."""
        if self.replay:
            return {"replay.json": msgspec.json.encode(self.replay)}
        return {"config.toml": read_limited(self.config)} if self.config else {}

    def flags(self, inputs: str, arch: str, device: int | str, out: str | None) -> list[str]:
        """For `python -m bench run` or `node`, with `inputs` the folder that holds those files."""
        values = {
            "arch": arch,
            "device": device,
            "out": out,
            "suites": self.suites or None,
            "seed": self.seed,
            "time-limit": self.time_limit,
            **{name.partition(".")[0]: f"{inputs}/{name}" for name in self.inputs()},
        }
        flags = [f"--{name}={value}" for name, value in values.items() if value is not None]
        return [*flags, *["--quick"] * self.quick]


@dataclass(frozen=True)
class Finished:
    """`folder` is None where the run ended before it had a record."""

    status: int
    folder: Path | None
