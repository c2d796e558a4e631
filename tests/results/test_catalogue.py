import functools
import http.server
import json
import threading
from datetime import timedelta

import pytest
from msgspec.structs import replace

from siliscope.cli.errors import RequestError
from siliscope.judging.compare import compare
from siliscope.publish import comparison
from siliscope.results import catalogue, sources, store
from siliscope.results.record import Device, Environment, Fact
from tests.records import make_metric, make_record

RECORD = make_record([make_metric()])
SHARED_CARD = Fact(
    suite="demo", name="shared_card", device="gpu0", params={}, value=True, source="api"
)


@pytest.fixture
def publish(tmp_path):
    def run(record, supersedes=None, author=None):
        store.save(record, tmp_path / "run")
        store.save_raw(tmp_path / "run", "demo", "times.txt", "Times", b"1")
        (tmp_path / "run/notes.txt").write_text("private")
        return catalogue.publish(tmp_path / "run", tmp_path / "results", supersedes, author)[0]

    return run


def test_only_the_data_is_published_and_doing_so_twice_is_harmless(publish):
    target = publish(RECORD)
    assert publish(RECORD) == target
    files = {path.relative_to(target).as_posix() for path in target.rglob("*.*")}
    assert files == {"run.json.gz", "raw/index.json", "raw/demo/times.txt"}


def test_a_published_id_never_changes_and_a_correction_supersedes_it(publish, tmp_path):
    target, mended = publish(RECORD), replace(RECORD, metrics=[make_metric(value=90)])
    with pytest.raises(RequestError, match="never changes"):
        publish(mended)
    correction = publish(replace(mended, id="test-gpu-20260101-0001"), supersedes=RECORD.id)
    assert (store.load(target), store.load(correction).supersedes) == (RECORD, RECORD.id)
    fresh = replace(RECORD, id="test-gpu-20260202-ffff")
    assert catalogue.Published(tmp_path / "results").like_card(fresh) == "test-gpu-20260101-0001"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"environment": Environment(devices=[], emulated=True)}, "emulation"),
        ({"metrics": []}, "no measured value"),
        ({"facts": [SHARED_CARD]}, "shared a card"),
        ({"metrics": [make_metric(params={"library": "/home/ann/blas.so"})]}, "could identify"),
        ({"supersedes": "nothing"}, "No other published run"),
    ],
)
def test_what_must_not_be_published(publish, tmp_path, changes, cause):
    with pytest.raises(RequestError, match=cause):
        publish(replace(RECORD, **changes))
    assert not (tmp_path / "results").exists()


def test_a_run_is_found_by_the_address_of_its_page(tmp_path):
    store.save(RECORD, tmp_path / "runs/a")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        for page in ("a/index.html#demo/bandwidth", "a/", "a/run.json"):
            assert sources.resolve(f"{site}/runs/{page}").record == RECORD
        with pytest.raises(RequestError, match="404"):
            sources.resolve(f"{site}/runs/b/")
        server.shutdown()


def _copy(number, record=RECORD, **changes):
    return replace(record, id=f"test-gpu-20260101-{number:04}", **changes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"environment": Environment(devices=[Device(id="cpu", name="Test CPU")])},
            "another model",
        ),
        ({"environment": Environment(devices=[Device(id="gpu0", name="Other")])}, "another model"),
        ({"metrics": [make_metric(suite="other")]}, "no figure of demo"),
    ],
)
def test_only_a_like_run_supersedes(publish, tmp_path, changes, cause):
    publish(RECORD)
    with pytest.raises(RequestError, match=cause):
        publish(_copy(1, **changes), RECORD.id)
    assert list(catalogue.folders(tmp_path / "results")) == [RECORD.id]


def test_a_run_is_superseded_once_and_the_advice_leads_on(publish):
    publish(RECORD)
    publish(_copy(1), RECORD.id)
    publish(_copy(2), _copy(1).id)
    with pytest.raises(RequestError, match=f"already superseded .* --supersedes {_copy(2).id}"):
        publish(_copy(3), RECORD.id)
    with pytest.raises(RequestError, match="itself a correction"):
        publish(RECORD, _copy(2).id)
    with pytest.raises(RequestError, match="cannot supersede itself"):
        publish(RECORD, RECORD.id)
    assert publish(_copy(3), _copy(2).id)


def test_forgotten_flags_can_be_added_and_change_no_file(publish, tmp_path, monkeypatch):
    publish(RECORD)
    target = publish(_copy(1))
    before = {path: path.read_bytes() for path in target.rglob("*.*")}
    publish(_copy(1), RECORD.id, "Surname,  Name\n")
    assert publish(_copy(1)) == publish(_copy(1), RECORD.id) == target
    assert before == {path: path.read_bytes() for path in before}
    assert catalogue.author_of(target) == "Surname, Name"
    with pytest.raises(RequestError, match="published with --author 'Surname, Name'"):
        publish(_copy(1), None, "Another")
    monkeypatch.setattr(catalogue, "PUBLISHED", tmp_path / "results")
    assert (catalogue.successor(RECORD.id), catalogue.successor(target.name)) == (target.name, None)
    found = compare(RECORD, _copy(7))
    assert f"{RECORD.id} was corrected by {target.name}" in next(comparison.blocks(found)).text
    cited = {RECORD.id: sources.resolve(RECORD.id).citation}
    assert json.loads(comparison.as_json(found, cited))["superseded"] == {RECORD.id: target.name}


def test_an_older_run_supersedes_no_newer_one(publish):
    publish(RECORD)
    with pytest.raises(RequestError, match="was measured before"):
        publish(_copy(1, started=RECORD.started.replace(year=2025)), RECORD.id)


def test_a_run_is_compared_with_one_of_its_own_version_before_a_newer_one(publish, tmp_path):
    def of(version, number):
        environment = replace(RECORD.environment, software={"siliscope": version})
        started = RECORD.started + timedelta(days=number)
        return _copy(number, started=started, environment=environment)

    older, newer = publish(of("0.2.0", 1)), publish(of("0.1.0", 2))
    published = catalogue.Published(tmp_path / "results")
    assert published.like_card(of("0.2.0", 3)) == older.name
    assert published.like_card(of("0.3.0", 3)) == newer.name
