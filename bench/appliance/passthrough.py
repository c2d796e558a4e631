"""The arguments that hand a GPU to a container, with no privilege beyond it."""

from dataclasses import dataclass
from typing import Any

from bench.appliance.engine import Engine

ISOLATED: dict[str, Any] = {
    "network_mode": "none",
    "cap_drop": ["ALL"],
    "security_opt": ["no-new-privileges"],
}


@dataclass(frozen=True)
class Card:
    """A GPU on the engine's machine."""

    arch: str
    name: str
    pci_address: str
    selector: str  # NVIDIA's index, or AMD's render node
    uuid: str = ""
    driver_cuda_major: int = 13
    groups: tuple[int, ...] = ()  # that own AMD's nodes; the image knows no group "render"


def nvidia(engine: Engine, selector: str) -> dict[str, Any]:
    from docker.types import DeviceRequest

    name = f"nvidia.com/gpu={selector}"
    if engine.is_podman:
        return {"devices": [name]}
    if engine.uses_cdi:
        return {"device_requests": [DeviceRequest(driver="cdi", device_ids=[name])]}
    chosen: dict[str, Any] = {"count": -1} if selector == "all" else {"device_ids": [selector]}
    capabilities = [["gpu", "compute", "utility"]]
    return {"device_requests": [DeviceRequest(capabilities=capabilities, **chosen)]}


def amd(render_node: str, groups: tuple[int, ...] = ()) -> dict[str, Any]:
    return {
        "devices": [f"{node}:{node}:rw" for node in ("/dev/kfd", render_node)],
        "group_add": [str(group) for group in groups],
    }


def arguments(engine: Engine, card: Card | None) -> dict[str, Any]:
    if card is None:
        return ISOLATED
    if card.arch.startswith("gfx"):
        return ISOLATED | amd(card.selector, card.groups)
    return ISOLATED | nvidia(engine, card.selector)
