"""The suite from start to end: each back end in turn, then the peers."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.devices import host
from bench.errors import MeasurementError, NotApplicable
from bench.results.stats import MIN_SAMPLES
from bench.suites.pcie import link, peers, plan, sampling
from bench.suites.pcie.backend import Backend, Transfer
from bench.suites.pcie.findings import Findings
from bench.suites.pcie.methods import COMPARED_SIZE, DOWNLOAD, PINNED, UPLOAD, Point
from bench.suites.pcie.options import Options
from bench.suites.pcie.through_cupy import ThroughCupy
from bench.suites.pcie.through_opencl import ThroughOpenCl
from bench.suites.pcie.verify import Verifier
from bench.suites.session import Session


def backends(session: Session) -> Iterator[Backend]:
    if not session.target.has_cupy:
        yield ThroughOpenCl(session.opencl)
        return
    yield ThroughCupy(session.gpu)
    import pyopencl

    try:
        yield ThroughOpenCl(session.opencl)
    except NotApplicable as error:
        session.warn(f"Measured through CuPy alone. {error}")
    except (pyopencl.Error, MeasurementError) as error:
        session.fall_short(f"OpenCL offers the card but cannot use it: {error}.")


def measure(session: Session, options: Options) -> None:
    if session.target.backend != "cpu":
        link.move_near_gpu(session)
    if options.rounds and options.rounds < MIN_SAMPLES:
        session.warn(f"With fewer than {MIN_SAMPLES} rounds, no interval is a 95% interval.")
    session.progress(0, "opening the device")
    run = _Run(session, options, list(backends(session)))
    for backend in run.backends:
        try:
            run.through(backend)
        except backend.errors as error:
            session.fall_short(f"Transfers through {backend.name} failed: {error}.")
    if options.peers and session.target.has_cupy:
        peers.measure(session)


class _Run:
    def __init__(self, session: Session, options: Options, opened: list[Backend]) -> None:
        self._session, self._options, self.backends = session, options, opened
        self._link_is_read = False
        self._link_limit: float | None = None
        self._sizes = {backend: self._fitting_sizes(backend) for backend in opened}
        session.progress(0.1, "pinning memory")
        with ThreadPoolExecutor() as pool:  # pinning takes half a second a gibibyte
            self._pinned = {
                backend: pool.submit(backend.allocate, PINNED.kind, max(*sizes, *plan.SMALL_SIZES))
                for backend, sizes in self._sizes.items()
            }

    def _fitting_sizes(self, backend: Backend) -> list[int]:
        wanted = plan.wanted_sizes(self._options, self._session.quick, backend.zero_copy)
        return plan.fitting_sizes(wanted, backend, host.available_memory(), self._session.warn)

    def _show(self, backend: Backend, share: float) -> None:
        before = 0.1 if self._options.rounds else 0.3
        done = (self.backends.index(backend) + share) / len(self.backends)
        self._session.progress(before + (0.99 - before) * done, f"through {backend.name}")

    def through(self, backend: Backend) -> None:
        session, sizes = self._session, self._sizes[backend]
        self._show(backend, 0)
        session.fact("zero_copy", backend.zero_copy, {"backend": backend.name}, source="api")
        points = plan.points(sizes, self._options.direction, backend)
        buffers = {PINNED: self._pinned.pop(backend).result()} | {
            place: backend.allocate(place.kind, size)
            for place, size in plan.buffer_sizes(points).items()
            if place != PINNED
        }

        def transfer(point: Point) -> Transfer:
            legs = [(buffers[source], buffers[target]) for source, target in point.method.legs]
            return backend.transfer(legs, point.size, point.method.copier == "kernel")

        lost = Verifier(backend, buffers).failures(points)
        session.fact("verified", not lost, {"backend": backend.name})
        self._read_link(backend, transfer(Point(UPLOAD, min(max(sizes), COMPARED_SIZE))).run)
        findings = Findings(session, backend.name, self._link_limit)
        for point in lost:
            findings.add_lost(point)
        if lost:
            session.fall_short(
                f"{len(lost)} transfers through {backend.name} delivered wrong bytes, the first "
                f"being {lost[0].label}. Check the card, its slot and the host's memory."
            )
        transfers = {point: transfer(point) for point in points if point not in lost}
        show = partial(self._show, backend)
        found = sampling.sample(session, backend.name, transfers, self._options.rounds, show)
        for point, times in found.items():
            findings.add(point, times)
            if self._options.rounds and point.method in (UPLOAD, DOWNLOAD) and point.size in sizes:
                findings.add_rounds(point, times.device)
        findings.conclude()

    def _read_link(self, backend: Backend, copy: Callable[[], object]) -> None:
        """Once: both back ends use the same link."""
        if self._link_is_read:
            return
        self._link_is_read = True
        if backend.zero_copy:
            found, why_none = None, "zero-copy: the device's memory is the host's"
        elif backend.coherent_link:
            found, why_none = None, "the host is reached by a coherent link, not by PCIe"
        else:
            found = link.under_load(self._session.sensors.link, copy)
            why_none = "the driver does not report the link"
        self._link_limit = link.report(self._session, found, why_none)
