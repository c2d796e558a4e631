"""How far a run has come and how long it will take, from its suites' usual times."""

import time

from siliscope.cli.progress import Display
from siliscope.harness import events
from siliscope.harness.worker import Job


class Pace:
    """Of the jobs that run together, one moves the bar. `usual` has the seconds of each turn."""

    def __init__(self, display: Display, usual: list[float]) -> None:
        self._display, self._usual = display, usual
        self._leader: Job | None = None
        self._turn, self._began = 0, 0.0
        self._share = 0.0
        self._speed = 1.0  # the time that the turns so far took, as a share of their usual time
        self._first_began: float | None = None

    def follow(self, job: Job, turn: int) -> None:
        self._leader, self._turn, self._began = job, turn, time.monotonic()
        self._first_began = self._first_began or self._began
        if before := sum(self._usual[:turn]):
            self._speed = min((self._began - self._first_began) / before, 1)

    def follow_the_host(self) -> None:
        """The card waits for the host's work, which has no part in the estimate."""
        self._leader = None

    def show(self, job: Job, progress: events.Progress) -> None:
        label = f"{job.suite.name}: {progress.label}"
        if job is self._leader:
            left = self._advance(progress.share)
            self._display.update(self._share, label, left)
        elif not self._leader:
            self._display.update(self._share, label, None)

    def _advance(self, share: float) -> float:
        """The seconds left."""
        to_come, later = (1 - share) * self._usual[self._turn], sum(self._usual[self._turn + 1 :])
        self._share = 1 - (later + to_come) / sum(self._usual)
        to_come, later = to_come * self._speed, later * self._speed
        # The turn's pace so far counts for more the further it has come.
        return (1 - share) * (time.monotonic() - self._began + to_come) + later
