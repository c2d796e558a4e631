"""A node's part of a fleet's folder: what has come back from it, and what is still missing."""

import shutil
from pathlib import Path
from typing import TypeVar

import msgspec

from bench.paths import write_atomically
from bench.results import store
from bench.results.fleet.formats import (
    INVENTORY,
    SOAK,
    Inventory,
    Node,
    Soak,
    Soaked,
    device_folder,
)
from bench.results.record import SuiteResult

Stored = TypeVar("Stored")


class _Statuses(msgspec.Struct):
    suites: dict[str, SuiteResult]


class NodeFolder:
    def __init__(self, fleet: Path, node: Node) -> None:
        self.path = fleet / "nodes" / node.folder

    def _read(self, name: str, kind: type[Stored]) -> Stored | None:
        return store.read(self.path / name, kind) if (self.path / name).exists() else None

    def inventory(self) -> Inventory | None:
        return self._read(INVENTORY, Inventory)

    def soak(self) -> list[Soaked] | None:
        found = self._read(SOAK, Soak)
        return found.devices if found else None

    def runs(self) -> dict[int, Path]:
        inventory = self.inventory()
        paths = {i: self.path / device_folder(i) for i in (inventory.chosen if inventory else ())}
        return {index: path for index, path in paths.items() if (path / store.RECORD).exists()}

    def shortfalls(self) -> dict[int, dict[str, SuiteResult]]:
        """For each device that has a run, its suites that must be measured again."""
        return {
            index: {
                name: result
                for name, result in store.read(path / store.RECORD, _Statuses).suites.items()
                if result.status not in ("ok", "skipped")
            }
            for index, path in self.runs().items()
        }

    def finished_devices(self) -> list[int]:
        return [index for index, suites in self.shortfalls().items() if not suites]

    def is_complete(self, with_soak: bool) -> bool:
        inventory = self.inventory()
        measured = inventory and inventory.chosen and inventory.chosen == self.finished_devices()
        return bool(measured) and (not with_soak or self.soak() is not None)

    def keep(self, files: dict[str, bytes]) -> None:
        """Add what an attempt brought back. It may come from a machine that is sick."""
        if INVENTORY not in files:
            return
        inventory = store.decode_versioned(files[INVENTORY], Inventory, INVENTORY)
        for name in map(device_folder, inventory.chosen):
            run = {
                n.partition("/")[2]: data for n, data in files.items() if n.startswith(f"{name}/")
            }
            if store.RECORD in run:
                shutil.rmtree(self.path / name, ignore_errors=True)
                store.save_collected(run, self.path / name)
        if SOAK in files:
            store.decode_versioned(files[SOAK], Soak, SOAK)
            write_atomically(self.path / SOAK, files[SOAK])
        write_atomically(self.path / INVENTORY, files[INVENTORY])
