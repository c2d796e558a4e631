"""The library's part, on a library that only pretends to multiply."""

import time
from types import SimpleNamespace

import pytest

from bench.compute import products
from siliscope.devices.load import Stretch
from siliscope.devices.sensors import Sensors
from siliscope.devices.vendor_libraries import LibraryError
from tests.harness.simulated_card import cards
from tests.records import RecordingSession

RATES = {"bf16": 800e12, "fp8": 1400e12, "fp64": 0.5e12}


class Card:
    arch = "sm_90"

    def __init__(self):
        self.properties = {"multiProcessorCount": 132}
        self.cupy = SimpleNamespace(empty=lambda size, _: SimpleNamespace(size=size))

    def free_memory(self):
        return 2**36

    def time(self, enqueue):
        enqueue()
        return self.took


@pytest.fixture
def measured(monkeypatch):
    return measure(monkeypatch, lambda algorithm, call: 1.1 if algorithm else 1)


def measure(monkeypatch, speed):
    session, card = RecordingSession("compute", cards(1)[0]), Card()
    session.gpu, session.sensors = card, Sensors()

    class Product:
        algorithms = 2

        def __init__(self, library, kind, shape, buffers, most):
            if kind.name not in RATES:
                raise LibraryError("it offers no algorithm")
            self.kind, self.shape, self.calls = kind, shape, 0

        def fill(self, content, seed):
            pass

        def enqueue(self, algorithm=0):
            self.calls += 1
            gain = speed(algorithm, self.calls) * (1.05 if self.shape.k == 16384 else 1)
            card.took = self.shape.operations / RATES[self.kind.name] / gain

        def wrong_rows(self, rng, algorithm):
            return int(self.kind.name == "fp8")

    def load(gpu, enqueue, seconds):
        times = iter(range(10**9))
        return SimpleNamespace(
            stretch=lambda: Stretch(next(times), next(times), 1, gpu.time(enqueue), 1e9)
        )

    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    for name, fake in {"Product": Product, "Library": lambda gpu: None, "Load": load}.items():
        monkeypatch.setattr(products, name, fake)
    products.measure(session, ["fp64", "bf16", "fp8", "fp4"], search=True, span=(0, 1))
    return session


def test_the_best_algorithm_gives_the_headline_and_the_best_shape_stands_beside_it(measured):
    view = measured.view()
    for load in ("burst", "sustained"):
        headline = view.metric("rate", type="bf16", load=load)
        assert (len(headline.params), headline.value) == (3, pytest.approx(880e12))
    assert view.metric("rate", type="bf16", shape="best").value == pytest.approx(924e12)
    assert view.metric("operations", type="bf16").value == pytest.approx(880e3 / 132)


@pytest.mark.parametrize(
    ("speed", "rate"),
    [
        (lambda algorithm, call: 1.023 if algorithm else 1, 818.4e12),  # as bf16 on an H100
        (lambda algorithm, call: 1.01 if algorithm else 1, 800e12),
        (lambda algorithm, call: 0.9 if call == 2 else 1.006 if algorithm else 1, 800e12),
    ],
    ids=["a clear lead", "a slight one", "an unlucky trial of the favourite"],
)
def test_a_rival_algorithm_needs_a_clear_lead(monkeypatch, speed, rate):
    view = measure(monkeypatch, speed).view()
    assert view.metric("rate", type="bf16", load="sustained").value == pytest.approx(rate)


def test_a_slow_type_takes_the_small_shape(measured):
    assert measured.view().fact("shape", type="fp64") == "2048 × 2048 × 2048"


def test_a_wrong_product_has_no_rate_and_an_absent_type_is_no_fault(measured):
    view = measured.view()
    assert {each.reason for each in view.metrics("rate", type="fp8")} == {"the product was wrong"}
    assert "no fp4 product" in view.metric("rate", type="fp4").reason
    assert measured.shortfalls == ["The library's fp8 product was wrong."]
