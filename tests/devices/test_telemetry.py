import threading
from types import SimpleNamespace

import pytest

from siliscope.devices import discovery, telemetry
from siliscope.devices.sensors import Link, Reading, Sensors
from siliscope.devices.target import Target

H100 = Target(
    backend="cuda", arch="sm_90", name="H100", vendor="NVIDIA", pci_address="0000:cb:00.0"
)


@pytest.fixture
def nvml(monkeypatch):
    """The real bindings, so that each name must exist, with their functions replaced."""
    pynvml = pytest.importorskip("pynvml")
    sm, memory = pynvml.NVML_CLOCK_SM, pynvml.NVML_CLOCK_MEM
    answers = {
        ("EnforcedPowerLimit",): 650_000,
        ("PowerManagementDefaultLimit",): 700_000,
        ("MaxClockInfo", sm): 1980,
        ("MaxClockInfo", memory): 2619,
        ("ClockInfo", sm): 1650,
        ("ClockInfo", memory): 2619,
        ("EccMode",): [1, 1],
        ("MigMode",): [0, 1],
        ("Serial",): "123",
        ("CurrentClocksThrottleReasons",): 0,
        ("ComputeRunningProcesses",): [SimpleNamespace(pid=pid) for pid in (7, 7, 9)],
        ("Temperature", pynvml.NVML_TEMPERATURE_GPU): 55,
        ("PowerUsage",): 612_500,
        ("TotalEnergyConsumption",): 9_000_500,
        ("CurrPcieLinkGeneration",): 3,
        ("CurrPcieLinkWidth",): 8,
        ("MaxPcieLinkGeneration",): 3,
        ("GpuMaxPcieLinkGeneration",): 5,
        ("MaxPcieLinkWidth",): 16,
        ("TotalEccErrors", pynvml.NVML_MEMORY_ERROR_TYPE_CORRECTED, pynvml.NVML_VOLATILE_ECC): 4,
        ("TotalEccErrors", pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC): 0,
    }

    def getter(name):
        def get(handle, *arguments):
            if handle != H100.pci_address or (name, *arguments) not in answers:
                raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
            return answers[name, *arguments]

        return get

    for name, *_ in answers:
        monkeypatch.setattr(pynvml, f"nvmlDeviceGet{name}", getter(name))
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByPciBusId", lambda address: address)
    return SimpleNamespace(answers=answers, module=pynvml)


def test_nvml_is_read_in_base_units(nvml):
    card = telemetry.sensors_of(H100)
    assert card.read() == Reading(1.65e9, 2.619e9, 612.5, 55, (), processes=2)
    assert (card.joules(), card.ecc_errors()) == (9000.5, (4, 0))
    assert card.details() == {
        "power_limit_watts": 650,
        "default_power_limit_watts": 700,
        "max_clock_hz": 1.98e9,
        "max_memory_clock_hz": 2.619e9,
        "ecc": True,
        "mig": False,
    }


def test_the_links_maximum_is_the_cards_where_the_driver_tells_it(nvml):
    assert telemetry.sensors_of(H100).link() == Link(3, 8, 5, 16)
    del nvml.answers["GpuMaxPcieLinkGeneration",]
    assert telemetry.sensors_of(H100).link() == Link(3, 8, 3, 16)


@pytest.mark.parametrize(("in_sysfs", "widest"), [("16", 16), ("0", 8), ("255", 8)])
def test_so_are_its_lanes_where_sysfs_tells_them(nvml, machine, in_sysfs, widest):
    machine.plug(H100.pci_address, "0x10de", max_link_width=in_sysfs)
    nvml.answers["MaxPcieLinkWidth",] = 8
    assert telemetry.sensors_of(H100).link().max_width == widest


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        ("GpuIdle", ()),
        ("ApplicationsClocksSetting", ()),
        ("SwPowerCap", ("power cap",)),
        ("SwThermalSlowdown", ("temperature",)),
        ("HwThermalSlowdown", ("temperature",)),
        ("HwSlowdown", ("hardware slowdown",)),
        ("HwPowerBrakeSlowdown", ("hardware slowdown",)),
    ],
)
def test_reasons_for_throttling(nvml, reason, said):
    bit = getattr(nvml.module, f"nvmlClocksThrottleReason{reason}")
    nvml.answers["CurrentClocksThrottleReasons",] = bit
    assert telemetry.sensors_of(H100).read().throttling == said


def test_a_card_without_sensors_gives_no_figure(nvml):
    nvml.answers.clear()
    card = telemetry.sensors_of(H100)
    assert (card.read(), card.details()) == (Reading(), {})
    assert {card.joules(), card.link(), card.ecc_errors()} == {None}


def test_the_idle_clock_before_the_context_is_left_out():
    during = [Reading(345e6, processes=0), Reading(1980e6, watts=300.04, processes=1)]
    during.append(Reading(1650e6, watts=699.96, throttling=("power cap",), processes=1))
    found = telemetry.summarise(Reading(processes=0), during)
    assert (found.clock_hz, found.peak_watts, found.other_processes) == ((1650e6, 1980e6), 700, 0)
    target = Target(backend="hip", arch="gfx90a", name="A card")
    assert (found.throttling, telemetry.warnings_about(found, target)) == (["power cap"], [])
    found.throttling.append("temperature")
    (warning,) = telemetry.warnings_about(found, target)
    assert "throttled by temperature" in warning


@pytest.mark.parametrize(("before", "during"), [(2, [1, 1]), (0, [1, 3, 1])])
def test_other_users_are_noticed_before_and_during_a_run(before, during):
    found = telemetry.summarise(Reading(processes=before), [Reading(processes=n) for n in during])
    (warning,) = telemetry.warnings_about(
        found, Target(backend="hip", arch="gfx90a", name="A card")
    )
    assert warning.startswith("Other processes (2) held")
    assert "--device" in warning


@pytest.mark.parametrize(("bits", "lasts"), [("0100", False), ("1010", False), ("0110", True)])
def test_a_slowdown_counts_once_it_lasts_for_two_readings(bits, lasts):
    during = [Reading(1e9, throttling=("hardware slowdown",) * int(bit)) for bit in bits]
    assert bool(telemetry.summarise(Reading(), during).throttling) == lasts


def test_a_watch_reads_while_the_suite_works(monkeypatch):
    monkeypatch.setattr(telemetry, "_PERIOD_SECONDS", 0.001)
    clocks, third = [], threading.Event()

    class Rising(Sensors):
        def read(self):
            clocks.append(len(clocks) + 1)
            if len(clocks) == 3:
                third.set()
            return Reading(clock_hz=clocks[-1])

    with telemetry.Watch(Rising()) as watch:
        assert third.wait(30)
    assert watch.conditions().clock_hz == (2, clocks[-1])


@pytest.mark.parametrize(("hold_card", "others"), [(False, 1), (True, 0)])
def test_a_process_that_holds_the_card_is_not_its_own_neighbour(monkeypatch, hold_card, others):
    monkeypatch.setattr(telemetry, "_PERIOD_SECONDS", 0.001)
    readings = threading.Semaphore(0)

    class Held(Sensors):
        def read(self):
            readings.release()
            return Reading(processes=1)

    with telemetry.Watch(Held(), hold_card) as watch:
        assert readings.acquire(timeout=30) and readings.acquire(timeout=30)
    assert watch.conditions().other_processes == others


def test_the_cpu_has_no_conditions():
    with telemetry.Watch(telemetry.sensors_of(discovery.cpu())) as watch:
        pass
    assert watch.conditions() is None


@pytest.mark.gpu
def test_a_real_card_answers(gpu_target):
    card = telemetry.sensors_of(gpu_target)
    assert 1e7 < card.read().clock_hz < 5e9
    assert card.link().generation <= card.link().max_generation
