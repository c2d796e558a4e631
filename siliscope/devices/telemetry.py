"""Watching a GPU's clocks, throttling and other users while a suite measures."""

import threading
from itertools import pairwise
from typing import Self

from siliscope.devices import amd_sensors, nvidia
from siliscope.devices.sensors import Reading, Sensors
from siliscope.devices.target import Target
from siliscope.results.record import HARDWARE_SLOWDOWN, POWER_CAP, TEMPERATURE, Conditions

_PERIOD_SECONDS = 0.25
_REMEDIES = {
    TEMPERATURE: "Check the card's cooling, and run again when it is cool.",
    HARDWARE_SLOWDOWN: "Check the card's power supply and cooling.",
}


def sensors_of(target: Target) -> Sensors:
    if target.pci_address and target.vendor == "NVIDIA":
        return nvidia.NvmlSensors(target.pci_address)
    if target.pci_address and target.vendor == "AMD":
        return amd_sensors.open_sensors(target.pci_address)
    return Sensors()


class Watch:
    """Whoever holds the card when it is entered is someone else, unless we `hold_card` already."""

    def __init__(self, sensors: Sensors, hold_card: bool = False) -> None:
        self._sensors, self._hold_card = sensors, hold_card
        self._readings: list[Reading] = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._poll, daemon=True)

    def __enter__(self) -> Self:
        self._before = Reading() if self._hold_card else self._sensors.read()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _poll(self) -> None:
        while not self._stop.wait(_PERIOD_SECONDS):
            self._readings.append(self._sensors.read())

    def conditions(self) -> Conditions | None:
        return summarise(self._before, self._readings)


def summarise(before: Reading, during: list[Reading]) -> Conditions | None:
    if all(reading == Reading() for reading in during):
        return None
    # Until a context is open the card rests at its idle clock, which says nothing of the run.
    held = [reading for reading in during if reading.processes] or during

    def span(name: str) -> tuple[float, float] | None:
        values = [value for each in held if (value := getattr(each, name)) is not None]
        return (min(values), max(values)) if values else None

    watts, celsius = span("watts"), span("celsius")
    return Conditions(
        clock_hz=span("clock_hz"),
        memory_clock_hz=span("memory_clock_hz"),
        peak_watts=round(watts[1], 1) if watts else None,
        peak_celsius=celsius[1] if celsius else None,
        throttling=_throttling(during),
        other_processes=max(before.processes or 0, *((each.processes or 0) - 1 for each in during)),
    )


def _throttling(readings: list[Reading]) -> list[str]:
    """NVML also sets the bit of a hardware slowdown while clocks change, so that must last."""
    reasons = {reason for each in readings for reason in each.throttling}
    slowed = [HARDWARE_SLOWDOWN in each.throttling for each in readings]
    if (True, True) not in pairwise(slowed):
        reasons.discard(HARDWARE_SLOWDOWN)
    return sorted(reasons)


def warnings_about(conditions: Conditions, target: Target) -> list[str]:
    warnings = [
        f"The GPU was throttled by {reason}. {_REMEDIES.get(reason, _REMEDIES[TEMPERATURE])}"
        for reason in conditions.throttling
        if reason != POWER_CAP  # which a sustained load is meant to reach
    ]
    # Under CUDA, whether they did any work is measured. Elsewhere theirs may run beside ours.
    if conditions.other_processes and target.backend != "cuda":
        warnings.append(
            f"Other processes ({conditions.other_processes}) held the GPU, which can move any "
            "figure. Stop them, or choose an idle card with --device."
        )
    return warnings
