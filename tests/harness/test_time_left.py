import pytest

from siliscope.harness import events, pace
from tests.harness import simulated_card
from tests.harness.jobs import job_of

PCIE, CPU = (job_of(name, *simulated_card.cards(1)) for name in ("pcie", "cpu"))


class Shown:
    def update(self, share, label, seconds_left):
        self.share, self.label, self.seconds_left = share, label, seconds_left


@pytest.mark.parametrize(
    ("share", "elapsed", "seconds_left"),
    [(0, 0, 10 + 20), (0.5, 5, 5 + 20), (0.9, 27, 2.8 + 20)],  # the last at a third of the pace
)
def test_time_left_counts_the_pace_and_later_suites(monkeypatch, share, elapsed, seconds_left):
    run = pace.Pace(shown := Shown(), [10, 20])
    monkeypatch.setattr(pace.time, "monotonic", lambda: 100)
    run.follow(PCIE, 0)
    monkeypatch.setattr(pace.time, "monotonic", lambda: 100 + elapsed)
    run.show(PCIE, events.Progress(share, "timing"))
    assert shown.seconds_left == pytest.approx(seconds_left)
    assert shown.share == pytest.approx(share / 3)


def test_suites_that_were_quick_shorten_the_estimate_for_the_rest(monkeypatch):
    run = pace.Pace(shown := Shown(), [10, 8])
    for turn, (now, job) in enumerate([(100, PCIE), (102.5, CPU)]):
        monkeypatch.setattr(pace.time, "monotonic", lambda now=now: now)
        run.follow(job, turn)
    run.show(CPU, events.Progress(0, "starting"))
    assert shown.seconds_left == pytest.approx(2)


def test_a_suites_second_part_goes_on_and_the_hosts_work_shows_only_while_it_is_waited_for():
    run = pace.Pace(shown := Shown(), [5, 5])
    run.follow(PCIE, 1)
    run.show(PCIE, events.Progress(0.5, "timing"))
    run.show(CPU, events.Progress(0.1, "timing"))
    assert (shown.share, shown.label) == (0.75, "pcie: timing")
    run.follow_the_host()
    run.show(CPU, events.Progress(0.1, "timing"))
    assert (shown.share, shown.label, shown.seconds_left) == (0.75, "cpu: timing", None)
