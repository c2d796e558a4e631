import csv
import gzip
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import pytest

from bench.fft import results
from bench.fft.engine import Limits
from bench.fft.plan import Group
from bench.fft.variant import Variant
from siliscope.cli.errors import MeasurementError
from tests.bench.fft.simulator import ARITHMETIC, SimulatedEngine, studied, usual_speed


def spoiling(is_faulty):
    def fault(variant, work):
        if is_faulty(variant, work):
            work.target[:8] = 0

    return fault


def table(session):
    text = gzip.decompress(session.raw_files[results.TABLE]).decode()
    return list(csv.DictReader(text.splitlines()))


@pytest.mark.parametrize("is_halved", [False, True])
def test_figures_follow_from_the_time(monkeypatch, is_halved):
    if is_halved:
        half = property(lambda group: replace(group, batch=group.batch // 2))
        monkeypatch.setattr(Group, "surveyed", half)
    view = studied().view()
    expected = {
        "bandwidth": 400e9,
        "throughput": 400e9 / (2 * 16 * 8) * 5 * 16 * 4,
        "share_of_copy": 0.4,
        "ratio_to_library": 0.5,
        "memory_only_bandwidth": 1000e9,
        "arithmetic_only_throughput": ARITHMETIC,
        "registers": 48,
        "spill_bytes": 0,
        "occupancy": 0.5,
    }
    found = {name: view.metric(name, study="pattern", pattern="staged").value for name in expected}
    assert found == pytest.approx(expected)


def test_the_cost_of_a_launch_weighs_no_more_on_the_arithmetic_of_a_halved_batch(monkeypatch):
    class SlowToLaunch(SimulatedEngine):
        def time(self, enqueue, repeats=1):
            return super().time(enqueue, repeats) + 4e-6

    def rates():
        found = studied(SlowToLaunch()).view().metrics("arithmetic_only_throughput")
        return [each.value for each in found]

    whole = rates()
    half = property(lambda group: replace(group, batch=group.batch // 2))
    monkeypatch.setattr(Group, "surveyed", half)
    assert whole and rates() == pytest.approx(whole)


def test_only_the_librarys_layout_can_win():
    view = studied().view()
    assert view.metric("bandwidth", pattern="interleaved").value == pytest.approx(990e9)
    assert view.metric("bandwidth", study="best").value == pytest.approx(900e9)
    assert view.fact("best_variant").split()[0] in ("direct", "shuffle")


def test_the_winner_is_reported_from_samples_taken_after_it_was_chosen():
    calls = Counter()

    def counting(variant):
        calls[variant] += 1
        return usual_speed(variant)

    session = studied(SimulatedEngine(counting))
    winner = max(calls, key=calls.get)
    final = next(v for label, v in session._samples if label.startswith("final"))
    lucky = calls[winner] - len(final)
    calls.clear()

    def lucky_at_first(variant):
        return counting(variant) * (1.1 if variant == winner and calls[variant] <= lucky else 1)

    view = studied(SimulatedEngine(lucky_at_first)).view()
    assert view.fact("best_variant") == winner.label
    assert view.metric("bandwidth", study="best").value == pytest.approx(900e9)


def test_the_mean_is_geometric_and_leaves_out_the_smallest_size():
    speeds = {2: 8000e9, 4: 400e9, 8: 1600e9}
    view = studied(SimulatedEngine(lambda variant: speeds[variant.n]), sizes=[2, 4, 8]).view()
    assert view.metric("ratio_to_library", study="best", n=2).value == pytest.approx(10)
    assert view.metric("ratio_to_library", study="mean").value == pytest.approx(1)


def test_a_wrong_variant_is_reported_and_never_timed():
    engine = SimulatedEngine(fault=spoiling(lambda v, _: v and v.pattern == "shuffle"))
    session = studied(engine)
    metric = session.view().metric("bandwidth", pattern="shuffle")
    assert metric.value is None
    assert metric.reason.startswith("failed: the forward transform has a relative error")
    patterns = {each.pattern for each in engine.timed if each}
    assert "direct" in patterns
    assert "shuffle" not in patterns
    assert "n=16 shuffle" in session.shortfalls[0]
    assert [row["pattern"] for row in table(session) if row["failure"]] == ["shuffle"]


def test_a_variant_that_cannot_start_leaves_the_others_measured():
    def fault(variant, work):
        if variant and variant.pattern == "staged":
            raise MeasurementError("out of resources")

    view = studied(SimulatedEngine(fault=fault)).view()
    assert view.metric("bandwidth", pattern="staged").reason == "failed: out of resources"
    assert view.metric("bandwidth", pattern="padded").value == pytest.approx(800e9)


def test_a_variant_that_is_wrong_only_on_the_full_batch_cannot_win():
    def is_faulty(variant, work):
        return variant and variant.pattern in ("direct", "shuffle") and work.batch == 300

    session = studied(SimulatedEngine(fault=spoiling(is_faulty)))
    assert session.view().fact("best_variant").startswith("padded")
    assert session.view().metric("bandwidth", pattern="direct").value is None
    assert "the full batch" in session.shortfalls[0]


def test_a_wrong_library_gives_no_ratio():
    session = studied(SimulatedEngine(fault=spoiling(lambda variant, _: variant is None)))
    assert [each.value for each in session.view().metrics("ratio_to_library")] == [None]
    assert session.view().metric("share_of_copy", study="best").value == pytest.approx(0.9)
    assert "simFFT" in session.shortfalls[0]


def test_no_mean_is_given_over_fewer_sizes_than_were_asked_for():
    fault = spoiling(lambda variant, _: variant and variant.n == 8)
    view = studied(SimulatedEngine(fault=fault), sizes=[4, 8]).view()
    assert view.metric("bandwidth", study="best", n=8).value is None
    assert view.metric("ratio_to_library", study="mean").value is None


def test_the_inverse_is_what_is_checked_and_timed_when_asked_for():
    directions = set()

    def watch(variant, work):
        if work.batch == 300:
            directions.add(work.inverse)

    session = studied(SimulatedEngine(fault=watch), inverse=True)
    assert directions == {True}
    assert session.view().fact("direction") == "inverse"
    assert not session.shortfalls


def test_a_batch_that_fits_in_the_cache_is_labelled():
    assert not studied().warnings
    session = studied(batch=1)
    assert session.view().fact("fits_in_cache") is True
    assert "fits in the device's cache" in session.warnings[0]


def test_another_winner_leaves_the_metrics_comparable():
    def keys(pattern):
        view = studied(SimulatedEngine(lambda v: 9e11 if v.pattern == pattern else 1e11)).view()
        assert view.fact("best_variant").startswith(pattern)
        return [(each.name, each.params) for each in view.record.metrics]

    assert keys("staged") == keys("direct")


def test_nothing_is_timed_while_a_compiler_runs():
    class Watched(SimulatedEngine):
        @contextmanager
        def compiling(self, variants):
            yield
            self.timed_meanwhile = set(self.timed)

    studied(engine := Watched(), sizes=[4, 8])
    assert engine.timed
    assert not engine.timed_meanwhile


def test_a_lone_kernel_is_timed_once_and_has_its_row():
    session = studied(SimulatedEngine(limits=Limits(native=False)), studies=(), candidates=True)
    assert session.view().metric("bandwidth", study="best").value == pytest.approx(900e9)
    assert [float(row["bandwidth"]) for row in table(session)] == [pytest.approx(900e9)]
    assert not [label for label, _ in session._samples if label.startswith(("survey", "playoff"))]


def test_any_size_races_and_stays_out_of_the_mean_of_the_powers_of_two():
    def speed(variant):
        return 400e9 if variant.n == 8 else 500e9 + 1e10 * variant.ahead

    session = studied(SimulatedEngine(speed), candidates=True, sizes=[8, 127])
    view = session.view()
    assert view.metric("share_of_copy", study="best", n=127).value == pytest.approx(0.66, abs=1e-4)
    assert view.metric("ratio_to_library", study="mean").value == pytest.approx(0.5)
    winner = Variant.of_label(127, "complex64", view.fact("best_variant", n=127))
    assert (winner.ahead, winner.recipe.is_rader) == (16, True)
    assert "x".join(map(str, winner.convolution)) in {row["convolution"] for row in table(session)}


def test_a_size_that_does_not_fit_is_unknown_with_the_reason():
    small = SimulatedEngine(limits=Limits(shared_bytes=16 * 2**10, native=False))
    session = studied(small, studies=(), candidates=True, sizes=[100, 4079], batch=3)
    fits, misfit = session.view().metrics("bandwidth", study="best")
    assert fits.value
    assert misfit.value is None
    assert "4079 points in complex64 fits this device, whose blocks have 16 KiB" in misfit.reason
    assert not session.shortfalls
