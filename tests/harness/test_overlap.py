import platform
import threading
import time
from itertools import permutations

import psutil
import pytest

from siliscope.cli import signals
from siliscope.cli.errors import INTERRUPTED
from siliscope.cli.flags import OVERLAP_VARIABLE
from siliscope.devices import discovery, host
from siliscope.harness import events, overlap, process
from siliscope.harness.runner import Run
from siliscope.results import store
from tests.harness import simulated_card
from tests.harness.jobs import config_of, job_of
from tests.project import eventually
from tests.records import H100, published

(CARD,) = simulated_card.cards(1)


def arranged(names):
    due, jobs = overlap.arranged([job_of(name, CARD) for name in names], [CARD])
    meanwhile = ["compiling" if each.only_compiles else each.suite.name for each in jobs]
    in_turns = dict.fromkeys(each.suite.name for (each,) in overlap.turns(due, [CARD], jobs))
    return list(in_turns), meanwhile


@pytest.mark.parametrize(
    ("names", "due", "meanwhile"),
    [
        ("topology pcie fft blas cpu", "topology fft blas pcie", "compiling cpu"),
        ("topology cpu", "topology", "cpu"),
        ("fft cpu", "fft", "compiling cpu"),  # its compilers would crowd the CPU's loops
        ("pcie fft", "fft pcie", ""),
        ("pcie compute cpu", "compute pcie", "compiling cpu"),
        ("pcie cpu", "pcie cpu", ""),
    ],
)
def test_the_host_works_only_beside_what_the_card_times(monkeypatch, names, due, meanwhile):
    monkeypatch.setattr(host, "allowed_threads", lambda: 16)
    assert arranged(names.split()) == (due.split(), meanwhile.split())
    monkeypatch.setenv(OVERLAP_VARIABLE, "0")
    assert arranged(names.split()) == (names.split(), [])


def test_the_cards_blas_and_the_hosts_suite_share_no_core(monkeypatch):
    monkeypatch.setattr(host, "allowed_cores", lambda: list(range(4, 12)))
    monkeypatch.setattr(host, "cpu_quota", lambda: None)
    blas = job_of("blas", CARD, {"threads": [8]})
    _, meanwhile = overlap.arranged([blas, job_of("cpu", CARD)], [CARD])
    (of_card,), (of_host,) = overlap.batches(blas, [CARD], meanwhile)
    assert (meanwhile[0].cores, of_card.cores) == ([4, 5, 6, 7, 8], [9, 10, 11])
    assert [each.options.threads for each in (of_card, of_host)] == [1, [8]]
    assert of_host.cores is None and overlap.needs_quiet_host(of_host)
    assert len(overlap.batches(blas, [CARD], [])) == 1


def test_the_cpus_blas_waits_for_compilers_and_a_chosen_core_is_not_shared(monkeypatch):
    monkeypatch.setattr(host, "allowed_threads", lambda: 16)
    blas = job_of("blas", CARD)
    jobs = [job_of("topology", CARD), job_of("fft", CARD), blas, job_of("cpu", CARD, {"core": 0})]
    due, meanwhile = overlap.arranged(jobs, [CARD])
    assert due == jobs and [each.only_compiles for each in meanwhile] == [True]
    waits = [overlap.needs_quiet_host(job) for (job,) in overlap.batches(blas, [CARD], meanwhile)]
    assert waits == [False, True]


def test_every_suite_runs_once_in_any_order(monkeypatch):
    monkeypatch.setattr(host, "allowed_threads", lambda: 16)
    for names in permutations(["topology", "pcie", "fft", "blas", "cpu"]):
        due, meanwhile = arranged(names)
        assert sorted(due + meanwhile) == sorted([*names, "compiling"])


@pytest.mark.parametrize(
    ("asked", "threads", "cards", "is_wanted"),
    [("", 8, 1, True), ("0", 8, 1, False), ("", 7, 1, False), ("", 16, 8, False)],
)
def test_it_needs_spare_cores_and_can_be_turned_off(monkeypatch, asked, threads, cards, is_wanted):
    monkeypatch.setenv(OVERLAP_VARIABLE, asked)
    monkeypatch.setattr(host, "allowed_threads", lambda: threads)
    assert overlap.is_wanted(simulated_card.cards(cards)) is is_wanted
    assert not overlap.is_wanted([discovery.resolve("cpu", 0)])


@pytest.fixture
def overlapping(monkeypatch):
    monkeypatch.setattr(process, "WORKER", simulated_card.WORKER)
    monkeypatch.setattr(discovery, "resolve", lambda arch, index: CARD)
    monkeypatch.setattr(host, "allowed_cores", lambda: list(range(8)))
    monkeypatch.setattr(host, "cpu_quota", lambda: None)
    monkeypatch.setenv(simulated_card.PACE_VARIABLE, "0")
    return Run(config_of(["topology", "pcie", "fft", "blas", "cpu"]), quiet=True)


@pytest.mark.extended
def test_each_suite_keeps_its_own_findings_and_failure(overlapping, monkeypatch, tmp_path):
    monkeypatch.setenv(simulated_card.SICK_VARIABLE, "cpu")
    assert overlapping.measure(tmp_path).exit_status == 3
    record = store.load(tmp_path)
    assert [each.status for each in record.suites.values()] == ["ok", "ok", "ok", "ok", "failed"]
    assert record.suites["topology"].beside.startswith("compiling")
    assert record.suites["cpu"].beside and not record.suites["pcie"].beside
    assert not record.suites["blas"].devices
    assert {"blas/samples.txt", "blas/cpu-samples.txt"} < {
        each.path for each in store.raw_files(tmp_path)
    }
    replayed = [each for each in published(H100).metrics if each.suite in record.suites]
    # Suite by suite, and in `blas` the card's part first.
    names = list(record.suites)
    replayed.sort(
        key=lambda each: (names.index(each.suite), each.suite == "blas" and each.device == "cpu")
    )
    assert record.metrics == replayed


@pytest.mark.extended
def test_ctrl_c_stops_both_suites_and_leaves_no_process(overlapping, monkeypatch, tmp_path):
    def interrupt():
        eventually(lambda: {"fft", "cpu"} <= {each.suite for each in overlapping.record.metrics})
        monkeypatch.setattr(signals, "_pending", True)

    monkeypatch.setenv(simulated_card.HANGING_VARIABLE, "fft cpu")
    before = psutil.Process().children()
    threading.Thread(target=interrupt, daemon=True).start()
    assert overlapping.measure(tmp_path).exit_status == INTERRUPTED
    statuses = [each.status for each in store.load(tmp_path).suites.values()]
    assert statuses == ["ok", "interrupted", "interrupted", "interrupted", "interrupted"]
    assert psutil.Process().children() == before


@pytest.mark.extended
def test_the_cpus_libraries_wait_for_the_hosts_suite(overlapping, monkeypatch, tmp_path):
    def blas_devices():
        return {each.device for each in list(overlapping.record.metrics) if each.suite == "blas"}

    def interrupt():
        eventually(blas_devices)
        time.sleep(3)  # in which the next process would have answered
        monkeypatch.setattr(signals, "_pending", True)

    monkeypatch.setenv(simulated_card.HANGING_VARIABLE, "cpu")
    threading.Thread(target=interrupt, daemon=True).start()
    assert overlapping.measure(tmp_path).exit_status == INTERRUPTED
    assert blas_devices() == {"gpu0"}
    assert store.load(tmp_path).suites["blas"].status == "interrupted"


@pytest.mark.extended
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the suite cpu needs x86")
def test_a_job_keeps_to_its_cores():
    cores, heard = host.allowed_cores()[:1], []
    process.supervise(
        job_of("cpu", CARD, {"instruction": "bswap"}, cores=cores), heard.append, None
    )
    facts = {each.fact.name: each.fact.value for each in heard if isinstance(each, events.Learned)}
    assert facts["cores"] == cores


@pytest.mark.extended
def test_a_compiling_job_builds_what_the_options_ask_for(monkeypatch, tmp_path):
    monkeypatch.setenv("SILISCOPE_CACHE", str(tmp_path))
    table = {"sizes": [2], "studies": False}
    heard = []
    ended = process.supervise(
        job_of("fft", CARD, table, cards=[CARD], only_compiles=True), heard.append, None
    )
    assert ended.result.status == "ok"
    assert len(list(tmp_path.rglob("*.cubin"))) == len(heard) > 2
