"""The suite from start to end: each back end in turn, then the peers."""

from collections.abc import Callable, Iterator

from bench.devices import host
from bench.errors import NotApplicable
from bench.results.stats import MIN_SAMPLES
from bench.suites.pcie import link, peers, plan, sampling
from bench.suites.pcie.backend import Backend, Transfer
from bench.suites.pcie.findings import Findings
from bench.suites.pcie.methods import COMPARED_SIZE, DOWNLOAD, UPLOAD, Point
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
    try:
        yield ThroughOpenCl(session.opencl)
    except NotApplicable as error:
        session.warn(f"Measured through CuPy alone. {error}")


def measure(session: Session, options: Options) -> None:
    if session.target.backend != "cpu":
        link.move_near_gpu(session)
    if options.rounds and options.rounds < MIN_SAMPLES:
        session.warn(f"With fewer than {MIN_SAMPLES} rounds, no interval is a 95% interval.")
    run = _Run(session, options)
    for backend in backends(session):
        try:
            run.through(backend)
        except backend.errors as error:
            session.fall_short(f"Transfers through {backend.name} failed: {error}.")
    if options.peers and session.target.has_cupy:
        peers.measure(session)


class _Run:
    def __init__(self, session: Session, options: Options) -> None:
        self._session, self._options = session, options
        self._link_is_read = False
        self._link_limit: float | None = None

    def through(self, backend: Backend) -> None:
        session, options = self._session, self._options
        session.progress(0, f"{backend.name}: allocating")
        session.fact("zero_copy", backend.zero_copy, {"backend": backend.name}, source="api")
        wanted = plan.wanted_sizes(options, session.quick, backend.zero_copy)
        sizes = plan.fitting_sizes(wanted, backend, host.available_memory(), session.warn)
        points = plan.points(sizes, options.direction, backend)
        buffers = {
            place: backend.allocate(place.kind, size)
            for place, size in plan.buffer_sizes(points).items()
        }

        def transfer(point: Point) -> Transfer:
            legs = [(buffers[source], buffers[target]) for source, target in point.method.legs]
            return backend.transfer(legs, point.size, point.method.copier == "kernel")

        session.progress(0, f"{backend.name}: verifying")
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
        session.progress(0, f"{backend.name}: sampling")
        for group in sampling.groups([point for point in points if point not in lost]):
            transfers = {point: transfer(point) for point in group}
            found = sampling.sample(
                session, backend.name, transfers, options.rounds, lambda _: None
            )
            session.progress(0, f"{backend.name}: group")
            for point, times in found.items():
                findings.add(point, times)
                if point.method in (UPLOAD, DOWNLOAD) and point.size in sizes:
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
