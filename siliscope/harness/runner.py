"""Running suites, in processes of their own, into one record."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import msgspec

from siliscope.cli import signals
from siliscope.cli.errors import INTERRUPTED, NotApplicable
from siliscope.cli.flags import Labels
from siliscope.cli.progress import Display, say
from siliscope.devices import background, discovery, host, loaded, telemetry
from siliscope.devices.counters import Counters
from siliscope.harness import environment, events, loader, overlap, stages
from siliscope.harness.pace import Pace
from siliscope.harness.supervisor import Ends, Supervisor
from siliscope.harness.worker import Job, skipped
from siliscope.results import declared, identity, provenance, steering, store, user
from siliscope.results.privacy import anonymous
from siliscope.results.record import (
    BUSY_CORES,
    Config,
    Fact,
    Key,
    Metric,
    Record,
    SuiteResult,
    key_of,
)
from siliscope.results.view import SuiteView, label
from siliscope.system.paths import writable_folder


@dataclass
class Outcome:
    """`raw` holds the raw files of a run that has no folder, by name."""

    record: Record
    folder: Path | None = None
    raw: dict[str, events.Raw] = field(default_factory=dict)
    exit_status: int = 0

    def view(self, suite: str) -> SuiteView:
        return SuiteView(self.record, suite)


class Run:
    """Making one finds the device; `measure` does the rest."""

    def __init__(
        self,
        config: Config,
        quiet: bool = False,
        display: Display | None = None,
        labels: Labels = (),
    ) -> None:
        needs_cupy = config.suites != [user.SUITE]  # which brings its own framework
        find = discovery.resolve if needs_cupy or find_spec("cupy") else discovery.find
        self.cards = [find(config.arch, n) for n in config.devices or [config.device]]
        self.target = self.cards[0]
        self.config = msgspec.structs.replace(config, arch=self.target.arch)
        self._suites = {suite.name: suite for suite in map(loader.load, config.suites)}
        jobs = [
            Job(suite, suite.options_of(config.options.get(name, {})), self.config, self.target)
            for name, suite in self._suites.items()
        ]
        if jobs and self.target.has_cupy:  # the first kernel takes longer than the rest of a start
            background.begin(min(jobs, key=overlap.needs_quiet_host).programs(1), self.target.arch)
        reasons = {job.suite.name: job.suite.obstacle(job.options, self.cards) for job in jobs}
        self._skipped = {name: reason for name, reason in reasons.items() if reason}
        self.record = environment.new_record(self.config, jobs, self.cards)
        self.record.labels = dict(labels)
        self._counters = [Counters(telemetry.sensors_of(each)) for each in self.cards]
        self._outcome = Outcome(self.record)
        self._display = display or Display(quiet)
        self._quiet = quiet
        self._seen: set[tuple[type, Key]] = set()
        self._unsaved: list[tuple[str, events.Raw]] = []
        self._loaded: set[bytes] = set()
        # The card waits neither for the disk, nor for the hashes of the libraries.
        self._saver, self._hasher = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._chores: list[Future[object]] = []
        self._recording = threading.Lock()  # jobs that run together are heard in threads
        due = [job for job in jobs if job.suite.name not in self._skipped]
        due, self._meanwhile = overlap.arranged(due, self.cards)
        self._turns = overlap.turns(due, self.cards, self._meanwhile)
        leaders = [jobs[0].suite for jobs in self._turns]
        self._parts = Counter(suite.name for suite in leaders)
        usual = [
            each.seconds.on(self.target, config.quick) / self._parts[each.name] for each in leaders
        ]
        self._pace = Pace(self._display, usual)

    def measure(self, folder: Path | None = None, time_limit: float | None = None) -> Outcome:
        outcome = self._outcome
        outcome.folder = folder and writable_folder(folder, "Choose another with --out.")
        for name in self.config.suites:
            self.record.suites[name] = SuiteResult(
                status="interrupted", reason="The run ended before this suite did."
            )
        self._save()
        if outcome.folder:
            identity.write(outcome.folder, environment.identity_of(self.cards))
        self._supervisor = Supervisor(self._hear, time_limit)
        # A request to stop is taken between events, so that none is half recorded.
        with signals.held(), self._display, self._saver, self._hasher, self._supervisor:
            for name, reason in self._skipped.items():
                self._conclude(name, events.Ended(skipped(reason)))
            if self._turns:
                self._take_all()
            if folder:
                self._describe_software()
                self._chores.append(self._saver.submit(self._save))
            self._await_chores()
            if self._supervisor.is_stopping():
                outcome.exit_status = INTERRUPTED
        return outcome

    def _take_all(self) -> None:
        first, *later = [jobs[0] for jobs in self._turns]
        self._warn_of_circumstances(first.suite.name)
        at_once, soon = [], []
        if self.target.has_cupy:
            at_once = first.programs(1)
            for job in later:
                has_own_compilers = job.suite.can_overlap_host_work and job.compiles_much()
                soon += job.programs(2 if has_own_compilers else None)
        with background.compiling_few(at_once, self.target.arch, dict.fromkeys(soon)):
            # Spare cores work ahead while the first suite starts.
            if host.allowed_threads() > 1 and not overlap.times_the_host(first):
                self._supervisor.start_early([first, *later, *self._meanwhile])
            self._supervisor.begin(self._meanwhile)
            self._take_turns()
            self._await_host()

    def _take_turns(self) -> None:
        begun: dict[str, list[Ends]] = defaultdict(list)
        for turn, jobs in enumerate(self._turns):
            if overlap.times_the_host(jobs[0]) or not overlap.is_wanted(self.cards):
                self._await_host()
                self._await_chores()
            elif self._outcome.folder and self._loaded:  # what this learns is cached for the end
                self._chores.append(self._hasher.submit(loaded.describe, self._loaded.copy()))
            if self._supervisor.is_stopping():
                break
            name = jobs[0].suite.name
            self._pace.follow(jobs[0], turn)
            begun[name].append(self._supervisor.run(jobs))
            if len(begun[name]) == self._parts[name]:
                self._conclude(name, stages.merged(begun.pop(name)), self._supervisor.beside[name])
            self._conclude_the_hosts()
        for name, ends in begun.items():
            self._conclude(name, stages.merged(ends, is_whole=False), self._supervisor.beside[name])

    def _await_host(self) -> None:
        self._pace.follow_the_host()
        self._supervisor.wait()
        self._conclude_the_hosts()

    def _await_chores(self) -> None:
        while self._chores:
            self._chores.pop(0).result()

    def _conclude_the_hosts(self) -> None:
        for job, ended in self._supervisor.collect():
            if not job.only_compiles:
                merged = stages.merged([[(job, ended)]])
                self._conclude(job.suite.name, merged, self._supervisor.beside[job.suite.name])

    def _describe_software(self) -> None:
        known = self.record.environment
        known.libraries, known.packages = loaded.describe(self._loaded)
        known.software |= provenance.matching_lock(known.libraries)

    def _save(self) -> None:
        for card, counters in zip(self.record.environment.cards, self._counters, strict=False):
            for name, count in counters.read().items():
                card.counters[name] = card.counters.get(name, (count,))[0], count
        with self._recording:
            for entries in (self.record.metrics, self.record.facts):  # overlapping suites mix
                entries.sort(key=lambda each: self.config.suites.index(each.suite))
            if self._outcome.folder:
                store.save(self.record, self._outcome.folder)  # first, should the disk fill up
                while self._unsaved:
                    suite, raw = self._unsaved.pop(0)
                    store.save_raw(self._outcome.folder, suite, raw.name, raw.about, raw.content)

    def _warn_of_circumstances(self, suite: str) -> None:
        if variables := self.record.environment.variables:
            libraries = " and ".join(dict.fromkeys(map(steering.STEERS.__getitem__, variables)))
            self._warn(
                suite,
                f"The environment steers {libraries}, which can move its figures far: "
                f"{steering.listed(variables)}. Unset what you did not mean to measure.",
            )
        load = self.record.environment.other_load or 0
        if load > BUSY_CORES:
            self._warn(
                suite,
                f"Other programs kept {load:g} of this run's cores busy at its start. "
                "Stop them if the host's figures matter.",
            )

    def _warn_of_noise(self, suite: str) -> None:
        own = {suite: self.record.declarations[suite]}
        with self._recording:
            metrics = [each for each in self.record.metrics if each.suite == suite]
            headlines = declared.headlines_among(metrics, own, self.record.facts)
        quantities = declared.Quantities(own)
        for each in headlines:
            metric, quantity = each.metric, quantities.of(each.metric)
            is_median = metric.kind == "estimate" and quantity.interval == "median"
            if is_median and metric.spread > quantity.tolerance:
                self._warn(
                    suite,
                    f"{each.label} is uncertain by ±{metric.spread:.0%}, which is more than its "
                    f"tolerance of {quantity.tolerance:.0%}. Run again on an idle machine.",
                )

    def _conclude(self, name: str, ended: events.Ended, beside: Iterable[str] = ()) -> None:
        if not self.config.quick:  # whose intervals are wide by design
            self._warn_of_noise(name)
        self.record.suites[name] = msgspec.structs.replace(
            ended.result,
            reason=anonymous(ended.result.reason),
            method=self._suites[name].method,
            warnings=self.record.suites[name].warnings,
            beside=", ".join(beside) or None,
        )
        self._outcome.exit_status = max(self._outcome.exit_status, ended.exit_status)
        self._chores.append(self._saver.submit(self._save_and_say, name, ended.result))

    def _save_and_say(self, name: str, result: SuiteResult) -> None:
        try:
            self._save()
        except Exception:
            self._supervisor.stop()  # the next suite may be a soak of hours
            raise
        if result.status != "ok":
            say(f"{name}: {result.status}. {result.reason}")
        elif not self._quiet:
            say(f"{name}: done in {result.seconds} s")

    def _hear(self, job: Job, told: events.Event) -> None:
        with self._recording:
            self._record(job, stages.attributed(job, told))

    def _record(self, job: Job, event: events.Event) -> None:
        suite = job.suite.name
        match event:
            case events.Measured() if self._is_new(event.metric):
                self.record.metrics.append(event.metric)
            case events.Learned() if self._is_new(event.fact):
                self.record.facts.append(event.fact)
            case events.Raw() if self._outcome.folder:
                self._unsaved.append((suite, event))
            case events.Raw():
                self._outcome.raw[event.name] = event
            case events.Warned():
                self._warn(suite, event.text)
            case events.Software():
                self.record.environment.software |= event.versions
            case events.Declared():
                self.record.declarations[suite] += event.declarations
            case events.Loaded():
                self._loaded.update(event.files)
            case events.Progress():
                self._pace.show(job, event)

    def _is_new(self, entry: Metric | Fact) -> bool:
        key = type(entry), key_of(entry)
        if key in self._seen:  # a record with a key twice could not be read again
            self._warn(entry.suite, f"{label(entry)} was reported twice; the first is kept.")
            return False
        self._seen.add(key)
        return True

    def _warn(self, suite: str, text: str) -> None:
        warnings = self.record.suites[suite].warnings
        if anonymous(text) not in warnings:
            warnings.append(anonymous(text))
            say(f"{suite}: warning: {text}")


def measure_alone(
    suite: str,
    options: msgspec.Struct,
    *,
    arch: str = "auto",
    device: int = 0,
    quick: bool = False,
    quiet: bool = False,
    folder: Path | None = None,
) -> Outcome:
    """For a suite's own command, which writes what was measured and exits with `exit_status`."""
    tables = {suite: msgspec.to_builtins(options)}
    config = Config(arch=arch, suites=[suite], quick=quick, device=device, options=tables)
    with store.reserved(folder):
        outcome = Run(config, quiet).measure(folder)
    if outcome.record.suites[suite].status == "skipped":
        outcome.exit_status = NotApplicable.status
    if outcome.exit_status and not outcome.record.metrics:
        raise SystemExit(outcome.exit_status)
    return outcome
