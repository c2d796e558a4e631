"""The vendor library's matrix products: in a burst, sustained, and at their best shape."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np

from bench.compute import quantities
from bench.compute.sustained import sustain
from siliscope.devices import energy
from siliscope.devices.load import Load
from siliscope.devices.matmul import Library, Product, Shape, Type, sizes_of, type_on
from siliscope.devices.matrices import Content
from siliscope.devices.vendor_libraries import LibraryError
from siliscope.harness.sampling import Stopping
from siliscope.harness.session import Session
from siliscope.results import stats
from siliscope.results.estimate import Estimate
from siliscope.results.record import Params

FIXED, SMALL = Shape(8192, 8192, 8192), Shape(2048, 2048, 2048)
_LONGEST_SECONDS = 0.1  # of a product at the fixed shape; a slower type takes the small one
_ALGORITHMS = 6
_TRIAL_SECONDS = 0.02  # for the algorithms of one shape, beyond the first two
_CLEAR_LEAD = 0.985  # one that barely leads in a burst may draw more power, and lose when sustained
_CHANCE = 0.992  # of the favourite's trial, which a rival's must beat to earn a playoff
_LONGEST_REST = 0.012
_BURSTS = Stopping(seconds=0.12, min_samples=7, max_samples=20, warm_ups=0)
_PLAYOFF = Stopping.exactly(3, warm_ups=0)
_STRETCH_SECONDS = 0.04
_SETTLE_COLD, _SETTLE_WARM = 1.0, 0.28  # a change of load swings the clock for a quarter second


@dataclass(frozen=True)
class Choice:
    product: Product
    algorithm: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.product.shape.operations / self.seconds

    def enqueue(self) -> None:
        self.product.enqueue(self.algorithm)


class Products:
    def __init__(self, session: Session) -> None:
        self._session, self._gpu = session, session.gpu
        self._library = Library(session.gpu)
        self._buffers: list[np.ndarray] = []
        self._settle = _SETTLE_COLD
        self._meter = energy.gpu_meter(session.sensors)
        self._meter.settle = 0  # the load has settled before a window opens

    def _product(self, kind: Type, shape: Shape) -> Product:
        """All products share three buffers, so each must be filled before it is used."""
        sizes = sizes_of(kind, shape)
        if len(self._buffers) < 3 or any(
            size > buffer.size for size, buffer in zip(sizes, self._buffers, strict=True)
        ):
            self._buffers = [self._gpu.cupy.empty(max(sizes), np.uint8) for _ in sizes]
        return Product(self._library, kind, shape, self._buffers, _ALGORITHMS)

    def _rested(self, product: Product, algorithm: int, usual: float) -> float:
        time.sleep(min(8 * usual, _LONGEST_REST))
        return self._gpu.time(partial(product.enqueue, algorithm))

    def _tried(self, kind: Type, shape: Shape) -> list[Choice]:
        """A trial of each algorithm that the library thinks good, its favourite first."""
        product = self._product(kind, shape)
        product.fill(Content.NORMAL, self._session.seed)
        tried: list[Choice] = []
        for algorithm in range(product.algorithms):
            if len(tried) >= 2 and sum(each.seconds for each in tried) > _TRIAL_SECONDS:
                break
            usual = self._gpu.time(partial(product.enqueue, algorithm))  # and its code is loaded
            seconds = self._session.guard.run(partial(self._rested, product, algorithm, usual / 4))
            tried.append(Choice(product, algorithm, seconds))
        return tried

    def _choose(self, kind: Type, shape: Shape) -> Choice:
        """The favourite's one trial may have been unlucky, so a rival must win a playoff."""
        first, *others = self._tried(kind, shape)
        rival = min(others, key=lambda each: each.seconds, default=None)
        if rival is None or rival.seconds > _CHANCE * first.seconds:
            return first
        timers = {
            f"playoff {kind.name} {each.algorithm}": partial(
                self._rested, each.product, each.algorithm, each.seconds
            )
            for each in (first, rival)
        }
        found = self._session.sample_together(timers, _PLAYOFF).values()
        own, rivals = (min(each.values) for each in found)
        if rivals < _CLEAR_LEAD * own:
            return replace(rival, seconds=rivals)
        return replace(first, seconds=own)

    def fixed(self, name: str) -> Choice:
        kind = type_on(name, self._gpu.arch)
        small = self._product(kind, SMALL)
        small.fill(Content.NORMAL, self._session.seed)
        trial = min(self._gpu.time(small.enqueue) for _ in range(3))
        is_quick = trial * FIXED.operations / SMALL.operations <= _LONGEST_SECONDS
        fits = 4 * max(sizes_of(kind, FIXED)) < self._gpu.free_memory()
        return self._choose(kind, FIXED if is_quick and fits else SMALL)

    def _shapes(self) -> Iterator[Shape]:
        """Tiles that divide evenly among the multiprocessors leave none idle at the end."""
        units = self._gpu.properties["multiProcessorCount"]
        yield from (Shape(32 * units, 4096, 8192), Shape(64 * units, 8192, 4096))
        yield from (Shape(32 * units, 2048, 16384), Shape(16 * units, 2048, 8192))

    def best(self, fixed: Choice) -> Choice:
        tried = [fixed]
        for shape in self._shapes() if fixed.product.shape == FIXED else ():
            with suppress(LibraryError, MemoryError):
                tried += self._tried(fixed.product.kind, shape)
        return max(tried, key=lambda each: each.rate)

    def is_exact(self, choice: Choice) -> bool:
        return not choice.product.wrong_rows(self._session.rng, choice.algorithm)

    def burst(self, choice: Choice, label: str) -> Estimate:
        """Timed anew, since the search favours a lucky trial."""
        choice.product.fill(Content.NORMAL, self._session.seed)
        timer = partial(self._rested, choice.product, choice.algorithm, choice.seconds)
        return self._session.sample(label, timer, _BURSTS).rate(choice.product.shape.operations)

    def report_sustained(self, choice: Choice, params: Params) -> None:
        session, kind = self._session, choice.product.kind.name
        choice.product.fill(Content.NORMAL, session.seed)
        load = Load(self._gpu, choice.enqueue, _STRETCH_SECONDS)
        meter = replace(self._meter)  # one that gives up does so for good
        found = session.guard.run(partial(sustain, load.stretch, meter, self._settle))
        self._settle = _SETTLE_WARM
        rate = found.calls_a_second.scaled(choice.product.shape.operations)
        session.metric(quantities.rate_of(kind), rate, params)
        session.metric(quantities.CLOCK, found.hz, params)
        session.metric(quantities.POWER, found.watts, params)
        efficiency = stats.ratio(rate, found.watts)
        session.metric(quantities.efficiency_of(kind), efficiency, params, source="derived")
        units = self._gpu.properties["multiProcessorCount"]
        a_cycle = stats.ratio(rate, found.hz).scaled(1 / units)
        session.metric(quantities.OPERATIONS, a_cycle, params, source="derived")
        about = "Each stretch of load: start, end, products, seconds on the card, clock"
        session.raw(f"sustained-{kind}.json", about, msgspec.json.encode(found.stretches))


def _params(name: str, load: str) -> Params:
    return {"type": name, "via": "library", "load": load}


def _report_unknown(session: Session, name: str, reason: str) -> None:
    for load in ("burst", "sustained"):
        session.metric(quantities.rate_of(name), Estimate.unknown(reason), _params(name, load))


def _report_bursts(session: Session, products: Products, name: str, search: bool) -> Choice | None:
    fixed = products.fixed(name)
    choices = list(dict.fromkeys([fixed, products.best(fixed)] if search else [fixed]))
    is_exact = all(map(products.is_exact, choices))
    session.fact("verified", is_exact, {"type": name})
    if not is_exact:
        session.fall_short(f"The library's {name} product was wrong.")
        _report_unknown(session, name, "the product was wrong")
        return None
    rates = {each: products.burst(each, f"burst {name} {each.product.shape}") for each in choices}
    session.metric(quantities.rate_of(name), rates[fixed], _params(name, "burst"))
    session.fact("shape", str(fixed.product.shape), {"type": name})
    if search:
        best = max(rates, key=lambda each: rates[each].value or 0)
        params = _params(name, "burst") | {"shape": "best"}
        session.metric(quantities.rate_of(name), rates[best], params)
        for side, size in best.product.shape._asdict().items():  # two sound cards can differ in it
            params = {"type": name, "side": side}
            session.metric(quantities.BEST_SHAPE, Estimate.exact(size), params)
    return replace(
        fixed, seconds=fixed.product.shape.operations / (rates[fixed].value or fixed.rate)
    )


def measure(session: Session, types: list[str], search: bool, span: tuple[float, float]) -> None:
    """All bursts come first, while the card is cool."""
    try:
        products = Products(session)
    except LibraryError as error:
        for name in types:
            _report_unknown(session, name, str(error))
        session.warn(f"The library's products are unknown: {error}.")
        return
    middle, chosen = (3 * span[0] + span[1]) / 4, {}
    for name in session.steps(types, "products", (span[0], middle)):
        session.guard.resume()
        try:
            if choice := _report_bursts(session, products, name, search):
                chosen[name] = choice
        except LibraryError as error:
            _report_unknown(
                session, name, f"the library has no {name} product for this card: {error}"
            )
    # The fastest types reach the power limit at once, so the slower ones find the card settled.
    in_order = sorted(chosen, key=lambda name: -chosen[name].rate)
    for name in session.steps(in_order, "sustained products", (middle, span[1])):
        session.guard.resume()
        products.report_sustained(chosen[name], _params(name, "sustained"))
