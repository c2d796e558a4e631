"""What a suite is handed: its devices, the timing loop, and somewhere to put findings."""

import gzip
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, partial
from typing import Literal, NoReturn, TypeVar

import msgspec
import numpy as np

from siliscope.cli.errors import MeasurementError, NotApplicable
from siliscope.devices import opencl, telemetry
from siliscope.devices.gpu import Gpu
from siliscope.devices.sensors import Sensors
from siliscope.devices.target import Target
from siliscope.devices.watcher import Watcher
from siliscope.harness import events, guard, sampling
from siliscope.harness.sampling import Samples, Stopping, Timer
from siliscope.results import stats
from siliscope.results.declarations import Declarations, Quantity
from siliscope.results.estimate import Estimate
from siliscope.results.privacy import anonymous
from siliscope.results.record import (
    Config,
    Fact,
    FactValue,
    Metric,
    Params,
    Source,
    SuiteResult,
)
from siliscope.results.terms import HOST
from siliscope.results.units import counted

Item = TypeVar("Item")
Part = Literal["card", "host"]

_USUAL = Stopping()


class Session:
    def __init__(
        self, suite: str, config: Config, target: Target, emit: Callable[[events.Event], None]
    ) -> None:
        self.suite = suite
        self.target = target
        self.cards = [target]  # all that the run measures; the findings here are the target's
        self.only: Part | None = None
        self.resumed: events.Checkpoint | None = None
        self.quick = config.quick
        self.seed = config.seed
        self.rng = np.random.default_rng(config.seed)
        self.shortfalls: list[str] = []
        self.guard = guard.Guard()
        self.found_card_unused = False
        self._emit = emit
        self._samples: list[tuple[str, list[float]]] = []

    @cached_property
    def gpu(self) -> Gpu:
        if not self.target.has_cupy:
            raise NotApplicable(f"This needs a CUDA or ROCm GPU; the device is {self.target.name}.")
        self.found_card_unused = self.found_card_unused or self.sensors.is_unused()
        gpu = Gpu(self.target)
        self.software(gpu.software())
        self.guard = guard.Guard(Watcher(gpu))
        if not self.found_card_unused:
            self.guard.survey()
        return gpu

    @cached_property
    def opencl(self) -> opencl.OpenCl:
        device = opencl.OpenCl(opencl.device_for(self.target))
        self.software(device.software())
        return device

    @cached_property
    def sensors(self) -> Sensors:
        return telemetry.sensors_of(self.target)

    def sample(self, label: str, timer: Timer, rule: Stopping = _USUAL) -> Samples:
        return self.sample_together({label: timer}, rule)[label]

    def sample_together(
        self, timers: Mapping[str, Timer], rule: Stopping = _USUAL, guarded: bool = True
    ) -> dict[str, Samples]:
        """Time things that are to be compared. The samples are kept in raw/, by label.

        A timer that is not `guarded` here calls `guard.run` itself.
        """
        if guarded:
            timers = {label: partial(self.guard.run, timer) for label, timer in timers.items()}
        found = sampling.sample(timers, rule)
        for label, samples in found.items():
            self._note(label, samples.values)
        return found

    def keep(self, label: str, values: list[float]) -> Samples:
        """Samples that the suite gathered itself, between other work."""
        self._note(label, values)
        return Samples(values, stats.median(values))

    def _note(self, label: str, values: list[float]) -> None:
        if not self.guard.gave_up:
            self._samples.append((label, values))

    def metric(
        self,
        quantity: Quantity,
        finding: Estimate,
        params: Params | None = None,
        *,
        source: Source = "measured",
        device: str | None = None,
    ) -> None:
        if self._is_spoilt(source, device):
            finding = Estimate.unknown(guard.REASON)
        fields = {field: getattr(finding, field) for field in Estimate.__struct_fields__}
        metric = Metric(
            **fields | {"reason": anonymous(finding.reason)},
            suite=self.suite,
            name=quantity.name,
            device=device or self.target.id,
            params=anonymous(params or {}),
            unit=quantity.unit,
            better=quantity.better,
            source=source,
        )
        self._emit(events.Measured(metric))

    def _is_spoilt(self, source: Source, device: str | None) -> bool:
        return self.guard.gave_up and source != "api" and device != HOST

    def fact(
        self,
        name: str,
        value: FactValue,
        params: Params | None = None,
        *,
        source: Source = "measured",
        device: str | None = None,
    ) -> None:
        if self._is_spoilt(source, device):
            return
        fact = Fact(
            suite=self.suite,
            name=name,
            device=device or self.target.id,
            params=anonymous(params or {}),
            value=anonymous(value),
            source=source,
        )
        self._emit(events.Learned(fact))

    def raw(self, name: str, about: str, content: bytes) -> None:
        """Keep a file as raw/<suite>/<name>, unless it holds disturbed timings."""
        if not self.guard.gave_up:
            self._emit(events.Raw(name, about, content))

    def software(self, versions: dict[str, str]) -> None:
        self._emit(events.Software(anonymous(versions)))

    def warn(self, text: str) -> None:
        self._emit(events.Warned(text))

    def fall_short(self, reason: str) -> None:
        """A part failed and the rest goes on: the suite ends as partial."""
        self.shortfalls.append(reason)

    def abort(self, reason: str) -> NoReturn:
        """Fail now, from any thread, while the main one may be stuck in a library."""
        result = SuiteResult(status="failed", reason=reason)
        self._emit(events.Ended(result, MeasurementError.status))
        os._exit(MeasurementError.status)

    def declare(self, declarations: Declarations) -> None:
        """What is known only as the suite runs."""
        self._emit(events.Declared(declarations))

    def checkpoint(self, step: int) -> None:
        """Should the process die from here on, a new one is told so in `resumed`."""
        self._emit(events.Checkpoint(step, self.shortfalls))

    def abandon(self, step: int, reason: str) -> NoReturn:
        """This process can do no more, so a new one goes on after the step."""
        self._emit(events.Checkpoint(step, self.shortfalls, reason))
        os._exit(MeasurementError.status)

    def progress(self, share: float, label: str) -> None:
        """Also the sign of life: a suite that shows none for too long is stopped."""
        self._emit(events.Progress(float(share), label))

    def steps(
        self, items: Collection[Item], label: str, span: tuple[float, float] = (0.0, 1.0)
    ) -> Iterator[Item]:
        """Iterate, moving the progress through a span of the whole suite."""
        for done, item in enumerate(items):
            self.progress(span[0] + (span[1] - span[0]) * done / len(items), label)
            yield item

    def finish(self) -> None:
        if self.guard.repeats and not self.guard.ever_gave_up:
            self.warn(
                f"Other work used the GPU at times, so {counted(self.guard.repeats, 'sample')} "
                "had to be taken again."
            )
        self.guard.resume()
        if self._samples:
            content = gzip.compress(msgspec.json.encode(self._samples), mtime=0)
            self.raw("samples.json.gz", "Every timed sample, as [label, values] pairs", content)
