import pytest

from bench.blas.comparison import Comparison
from bench.blas.plan import Task
from bench.blas.rounds import VISITS, InRounds
from bench.blas.routines import Problem
from siliscope.devices.energy import Batch, Tick, Window
from siliscope.devices.vendor_libraries import LibraryError
from siliscope.harness.sampling import Stopping
from tests.records import RecordingSession

METRICS = ("rate", "power", "energy", "efficiency")


class Scripted:
    """A library of a given rate and cost a call. It notes its turns, and may fail in one step."""

    def __init__(self, name, rate=1e9, overhead=0.0, fails_in=None, log=None):
        self.name, self.rate, self.overhead, self.fails_in = name, rate, overhead, fails_in
        self.log = [] if log is None else log

    def _step(self, step, result=None):
        self.log.append((step, self.name))
        if step == self.fails_in:
            raise LibraryError("it broke")
        return result

    def params(self, problem):
        return {"library": self.name}

    def load(self, problem):
        self.seconds = problem.flops / self.rate + self.overhead
        return self._step("load", lambda: self._step("wait"))

    def calibrate(self):
        return self._step("calibrate", self.seconds)

    def sample(self):
        return self._step("sample", self.seconds)

    def residual(self):
        return self._step("residual", 0.1)

    def under_load(self, observe):
        return self._step("under_load", (observe(), [Batch(0, 4, 1, 2 * self.seconds)]))

    def unload(self):
        pass


class SteadyMeter:
    absent, scope = None, "package"

    def window(self, at_least=0):
        return Window.of([Tick(at, 50 * at) for at in range(5)])


def run(implementations, sizes, longest_call=None):
    session = RecordingSession("blas")
    comparison = Comparison(session, "cpu", Stopping.exactly(6, 0), SteadyMeter(), longest_call, [])
    for size in sizes:
        comparison.run(Task(Problem.square("DGEMM", size)), implementations)
    return session


def reached(session, library):
    return [m.params["n"] for m in session.view().metrics("rate", library=library) if m.value]


def test_energy_follows_the_pace_under_load_and_rate_that_of_the_samples():
    view = run([Scripted("a", rate=4e9)], [1000]).view()
    assert [view.metric(name).value for name in METRICS] == pytest.approx([4e9, 50, 50, 4e7])


def test_no_library_always_goes_first():
    log = []
    run([Scripted(name, log=log) for name in "abc"], [10, 20, 30])
    for step in ("sample", "under_load"):
        turns = [name for what, name in log if what == step]
        assert sorted(turns[:9:3]) == ["a", "b", "c"]


@pytest.mark.parametrize("step", ["load", "wait", "calibrate", "sample", "residual", "under_load"])
def test_a_failure_costs_only_that_librarys_result(step):
    session = run([Scripted("broken", fails_in=step), Scripted("sound")], [10, 20])
    assert (reached(session, "broken"), reached(session, "sound")) == ([], [10, 20])
    assert session.shortfalls == ["broken failed on DGEMM m=10 n=10 k=10: it broke."]
    assert all(len(session.view().metrics(name)) == 4 for name in METRICS)


def test_slow_libraries_stop_early_and_close_rivals_together():
    rates = {"fast": 21e9, "close": 19e9, "slow": 1e9}
    session = run([Scripted(*each) for each in rates.items()], [100, 1000, 2000], 0.1)
    assert [reached(session, name) for name in rates] == [[100, 1000], [100, 1000], [100]]
    assert "over 100 ms" in session.view().metric("energy", library="slow", n=1000).reason
    assert not session.shortfalls


def test_the_cost_of_starting_threads_does_not_stop_a_fast_library():
    assert reached(run([Scripted("a", 1e11, overhead=2e-3)], [32, 128, 512], 0.1), "a") == [
        *(32, 128, 512)
    ]


def test_a_call_far_slower_than_forecast_is_not_sampled():
    library = Scripted("a", overhead=1.0)
    assert reached(run([library], [10, 20], 0.1), "a") == []
    assert [step for step, _ in library.log] == ["load", "wait", "calibrate"]


def test_a_users_problems_all_run():
    assert reached(run([Scripted("a", rate=1)], [10, 1000]), "a") == [10, 1000]


def in_rounds(implementations, between=lambda visit: None, is_headline=False):
    session = RecordingSession("blas")
    comparison = InRounds(session, "cpu", Stopping(), SteadyMeter(), None, [])
    comparison.run(Task(Problem.square("DGEMM", 100), is_headline=is_headline), implementations)
    for visit in range(1, VISITS):
        between(visit)
        comparison.revisit(lambda: None)
    comparison.finish()
    return session


def test_a_headline_has_samples_enough_to_leave_one_slow_visit_out_of_its_interval():
    library = Scripted("a", rate=2e9)
    session = in_rounds([library], lambda _: setattr(library, "rate", 4e9), is_headline=True)
    rate = session.view().metric("rate")
    assert (rate.samples, rate.low) == (2 * VISITS - 1, pytest.approx(4e9))


def test_a_slow_spell_in_rounds_widens_the_interval_and_leaves_the_value():
    library = Scripted("a", rate=2e9)
    rate = in_rounds([library], lambda _: setattr(library, "rate", 4e9)).view().metric("rate")
    assert (rate.low, rate.value, rate.high) == pytest.approx((2e9, 4e9, 4e9))
    assert rate.samples == VISITS


def test_no_library_always_goes_first_in_rounds():
    log = []
    in_rounds([Scripted(name, log=log) for name in "abc"])
    assert sorted([name for what, name in log if what == "sample"][::3]) == list("aabbcc")


@pytest.mark.parametrize("step", ["load", "wait", "sample"])
def test_a_failure_on_a_later_visit_withholds_that_result_and_is_not_tried_again(step):
    broken = Scripted("broken")
    session = in_rounds([broken, Scripted("sound")], lambda _: setattr(broken, "fails_in", step))
    assert (reached(session, "broken"), reached(session, "sound")) == ([], [100])
    assert all(len(session.view().metrics(name)) == 2 for name in METRICS)
    assert broken.log.count(("load", "broken")) == 2
