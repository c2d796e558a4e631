from contextlib import nullcontext

import psutil
import pytest

from siliscope.cli.errors import RequestError
from siliscope.cli.flags import OVERLAP_VARIABLE
from siliscope.devices import background, discovery, host, pci
from siliscope.harness import overlap, process
from siliscope.harness.runner import Run
from siliscope.results import store
from tests.harness import idle_card, simulated_card
from tests.harness.jobs import config_of, job_of

slow = pytest.mark.extended


@pytest.fixture
def idle(monkeypatch):
    monkeypatch.setattr(process, "WORKER", idle_card.WORKER)
    monkeypatch.setattr(discovery, "resolve", lambda *_: simulated_card.cards(1)[0])
    monkeypatch.setattr(host, "allowed_threads", lambda: 1)
    monkeypatch.setattr(background, "compiling_few", lambda *_: nullcontext())
    monkeypatch.setattr(background, "begin", lambda *_: None)


@pytest.mark.parametrize(
    ("trouble", "together"),
    [
        ("", idle_card.SUITES),
        pytest.param("fault", ["topology", "compute"], marks=slow),
        pytest.param("crash", ["topology", "compute"], marks=slow),
        pytest.param("leak", ["topology", "compute"], marks=slow),
        pytest.param("neighbour", ["topology", "compute"], marks=slow),
    ],
)
def test_a_process_goes_on_only_while_all_is_well(idle, monkeypatch, trouble, together):
    monkeypatch.setenv(idle_card.TROUBLE_VARIABLE, trouble)
    before = psutil.Process().children()
    record = Run(config_of(idle_card.SUITES), quiet=True).measure().record
    ran_in = {each.suite: each.value for each in record.facts}
    assert list(ran_in) == idle_card.SUITES
    assert [name for name in ran_in if ran_in[name] == ran_in["topology"]] == together
    failed = [name for name, each in record.suites.items() if each.status != "ok"]
    assert failed == (["compute"] if trouble in ("fault", "crash") else [])
    assert psutil.Process().children() == before


@slow
def test_a_failed_save_stops_the_next_suite(idle, monkeypatch, tmp_path):
    def save(record, folder):
        if record.suites["topology"].status == "ok":
            raise RequestError("The disk is full.")

    monkeypatch.setattr(overlap, "is_wanted", lambda cards: True)
    monkeypatch.setattr(host, "allowed_threads", lambda: 2)
    monkeypatch.setattr(store, "save", save)
    monkeypatch.setenv(idle_card.TROUBLE_VARIABLE, "endless")
    before = psutil.Process().children()
    run = Run(config_of(["topology", "compute"], {"compute": {"parts": ["library"]}}), quiet=True)
    with pytest.raises(RequestError, match="disk is full"):
        run.measure(tmp_path, time_limit=60)
    assert run.record.suites["compute"].status == "interrupted"
    assert psutil.Process().children() == before


def test_blas_without_its_stages_times_the_host():
    (card,) = simulated_card.cards(1)
    parts = [job_of("blas", card, only=only) for only in (None, "card", "host")]
    assert [overlap.times_the_host(each) for each in parts] == [True, False, True]


def planned(cards):
    due = [job_of(name, cards[0]) for name in ("pcie", "blas", "compute", "collectives")]
    return [
        (jobs[0].suite.name, jobs[0].only, [job.may_stay for job in jobs])
        for jobs in overlap.turns(due, cards, [])
    ]


def test_on_a_node_every_card_is_let_go_before_a_suite_that_opens_the_others():
    assert planned(simulated_card.cards(2)) == [
        ("blas", "card", [True, True]),
        ("compute", "card", [False, False]),
        ("pcie", None, [False]),
        ("pcie", None, [False]),
        ("blas", "host", [False]),
        ("collectives", None, [False]),
    ]


@pytest.mark.parametrize(("node", "stays"), [(None, True), (1, False)])
def test_transfers_get_a_new_process_where_the_numa_node_matters(monkeypatch, node, stays):
    monkeypatch.setattr(pci, "numa_node", lambda _: node)
    assert planned(simulated_card.cards(1)) == [
        ("blas", None, [True]),
        ("compute", None, [stays]),
        ("pcie", None, [False]),
        ("collectives", None, [False]),
    ]


def test_without_overlapping_the_suites_keep_their_order_and_own_processes(monkeypatch):
    monkeypatch.setenv(OVERLAP_VARIABLE, "0")
    names = ["pcie", "blas", "compute", "collectives"]
    assert planned(simulated_card.cards(1)) == [(name, None, [False]) for name in names]
