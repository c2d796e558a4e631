import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.results.estimate import Estimate
from bench.suites.blas.energy import Meter, Window, joules_a_call


class Counter:
    """Moves every `tick` seconds of a clock that only sleeping and reading advance."""

    def __init__(self, watts=700.0, tick=0.1, now=0.0, read_seconds=5e-4):
        self.watts, self.tick, self.now, self.read_seconds = watts, tick, now, read_seconds
        self.read_at = []

    def sleep(self, seconds):
        self.now += seconds + 1e-9

    def joules(self):
        self.now += self.read_seconds
        self.read_at.append(self.now)
        return self.watts * math.floor(self.now / self.tick) * self.tick

    def meter(self, seconds=0.75, joules=None):
        return Meter(
            joules or self.joules, "card", seconds, 0.1, None, lambda: self.now, self.sleep
        )


@given(now=st.floats(0, 1), tick=st.floats(0.02, 0.3), seconds=st.floats(0.3, 2))
def test_power_is_right_wherever_the_ticks_fall(now, tick, seconds):
    watts = Counter(700, tick, now).meter(seconds).window().watts
    assert watts.value == pytest.approx(700, rel=0.005)
    assert watts.low <= 700 <= watts.high


def test_a_window_takes_in_a_whole_call():
    window = Counter().meter(0.5).window(at_least=3)
    assert window.stop - window.start == pytest.approx(3, abs=0.11)


def test_a_long_window_reads_the_counter_before_it_can_wrap():
    counter = Counter()
    counter.meter(300).window()
    assert max(map(float.__sub__, counter.read_at[1:], counter.read_at)) < 6


def test_a_stuck_counter_is_waited_for_once():
    counter = Counter(watts=0)
    meter = counter.meter()
    assert "does not advance" in meter.window().watts.reason
    waited = counter.now
    assert meter.window().watts.value is None and counter.now == waited


def test_a_counter_that_falls_or_goes_silent_gives_no_figure():
    assert "backwards" in Counter(watts=-5).meter().window().watts.reason
    assert "stopped answering" in Counter().meter(joules=lambda: None).window().watts.reason


def test_joules_use_the_pace_within_the_window():
    window = Window(1, 2, Estimate.between(100, 99, 101))
    batches = [(0, 0.9, 5.0), (0.9, 1.5, 0.010), (1.5, 2.1, 0.010), (2.1, 3, 5.0)]
    joules = joules_a_call(window, batches)
    assert (joules.low, joules.value, joules.high) == pytest.approx((0.99, 1, 1.01))
    assert joules_a_call(window, batches[:1]).value is None
