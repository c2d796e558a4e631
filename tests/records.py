"""Sessions and records for tests."""

from datetime import UTC, datetime

from bench.devices import discovery
from bench.results.record import Config, Device, Environment, Metric, Record, SuiteResult
from bench.results.view import SuiteView
from bench.suites import events
from bench.suites.session import Session


def make_metric(name="bandwidth", value=100.0, spread=0.01, **fields):
    defaults = {"suite": "demo", "device": "gpu0", "params": {}, "unit": "B/s"}
    defaults |= {"source": "measured", "kind": "estimate", "better": "higher"}
    if fields.get("kind", "estimate") == "estimate":
        defaults |= {"low": value * (1 - spread), "high": value * (1 + spread)}
    return Metric(name=name, value=value, **defaults | fields)


def make_record(metrics=(), facts=(), **fields):
    names = dict.fromkeys(each.suite for each in (*metrics, *facts))
    devices = [Device(id="gpu0", name="Test GPU", arch="sm_90"), Device(id="cpu", name="Test CPU")]
    defaults = {
        "format": 1,
        "id": "test-gpu-20260101-0000",
        "started": datetime(2026, 1, 1, tzinfo=UTC),
        "config": Config(arch="sm_90", suites=list(names)),
        "environment": Environment(devices=devices),
        "suites": {name: SuiteResult(status="ok", method=1, seconds=1.0) for name in names},
    }
    return Record(metrics=list(metrics), facts=list(facts), **defaults | fields)


class RecordingSession(Session):
    """A session in the test's own process. Assign `gpu`, `opencl` or `sensors` to fake one."""

    def __init__(self, suite, target=None, **config):
        self.events = []
        super().__init__(suite, Config(**config), target or discovery.cpu(), self.events.append)

    def _all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def warnings(self):
        return [event.text for event in self._all(events.Warned)]

    @property
    def raw_files(self):
        return {event.name: event.content for event in self._all(events.Raw)}

    def view(self):
        metrics = [event.metric for event in self._all(events.Measured)]
        facts = [event.fact for event in self._all(events.Learned)]
        return SuiteView(make_record(metrics, facts), self.suite)
