"""`python -m bench node`: one machine's part in a fleet. A run for each device, then a soak."""

import signal
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from bench.devices import discovery, telemetry
from bench.devices.target import Target
from bench.errors import INTERRUPTED, RequestError
from bench.progress import Display
from bench.results import store
from bench.results.fleet.formats import (
    HOST_SUITE,
    INVENTORY,
    SOAK,
    Card,
    Inventory,
    Soak,
    device_folder,
)
from bench.results.record import Config
from bench.suites import settings, soak
from bench.suites.runner import Run


class _Part(Display):
    """Shows one device's progress as a part of the node's."""

    def __init__(self, place: int, parts: int, name: str) -> None:
        super().__init__()
        self._place, self._parts, self._name = place, parts, name

    def update(self, share: float, label: str, seconds_left: float | None = None) -> None:
        super().update((self._place + share) / self._parts, f"{self._name}{label}", seconds_left)


def node(
    out: Annotated[Path, typer.Option()],
    arch: str = "auto",
    names: Annotated[str, typer.Option("--suites")] = "",
    quick: Annotated[bool, typer.Option("--quick")] = False,
    config: Path | None = None,
    device: str = "all",
    seed: int = 1,
    time_limit: float | None = None,
    skip: Annotated[list[int] | None, typer.Option()] = None,
    soak_minutes: float = 0,
) -> None:
    """What `invoke fleet` starts on each machine."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    wanted = replace(settings.config_of(names, config), arch=arch, quick=quick, seed=seed)
    inventory = Inventory(format=1)
    try:
        targets = discovery.candidates(arch)
        inventory.cards = [_card(target) for target in targets]
        inventory.chosen = list(range(max(len(targets), 1))) if device == "all" else [int(device)]
        store.write(out / INVENTORY, inventory)
        todo = [index for index in inventory.chosen if index not in (skip or ())]
        parts = len(todo) + bool(soak_minutes)
        for place, index in enumerate(todo):
            display = _Part(place, parts, f"device {index}, " * (len(inventory.chosen) > 1))
            inventory.problems += _measure(
                _for_device(wanted, index, inventory), out, time_limit, display
            )
        if soak_minutes:
            loaded = [discovery.resolve(arch, index) for index in inventory.chosen]
            found = soak.soak(loaded, 60 * soak_minutes, seed, _Part(len(todo), parts, ""))
            store.write(out / SOAK, Soak(format=1, devices=found))
    except RequestError as error:
        inventory.problems.append(str(error))
    finally:
        store.write(out / INVENTORY, inventory)


def _card(target: Target) -> Card:
    serial = telemetry.sensors_of(target).serial()
    return Card(name=target.name, arch=target.arch, pci_address=target.pci_address, serial=serial)


def _for_device(wanted: Config, index: int, inventory: Inventory) -> Config:
    """The host's instructions are the same beside every card."""
    repeated = index != inventory.chosen[0] and wanted.suites != [HOST_SUITE]
    names = [name for name in wanted.suites if not (repeated and name == HOST_SUITE)]
    return replace(
        wanted, device=index, suites=names, options={n: wanted.options[n] for n in names}
    )


def _measure(config: Config, out: Path, time_limit: float | None, display: Display) -> list[str]:
    """What kept the device from being measured. One bad card holds up no other."""
    try:
        outcome = Run(config, display=display).measure(
            out / device_folder(config.device), time_limit
        )
    except RequestError as error:
        return [f"Device {config.device}: {error}"]
    if outcome.exit_status == INTERRUPTED:
        raise KeyboardInterrupt
    return []
