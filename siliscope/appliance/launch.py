"""Deciding where a run happens, in a container or natively, and seeing it through."""

import platform
from pathlib import Path
from typing import Any

from siliscope.appliance import container, engine, images, locked, native, survey
from siliscope.appliance.engine import Engine
from siliscope.appliance.passthrough import Card
from siliscope.appliance.request import Finished, Request
from siliscope.appliance.software import LOCKS, Software, lock_for
from siliscope.cli.errors import RequestError, suggestion
from siliscope.cli.progress import Display
from siliscope.devices import amd, discovery, opencl
from siliscope.hardware import architectures
from siliscope.results import outputs, store
from siliscope.system.paths import writable_folder


def measure(request: Request, display: Display, prepare: native.Prepare = None) -> Finished:
    chosen = engine_for(request, display)
    writable_folder(
        request.out.parent if request.out else Path("runs"), "Choose another with --out."
    )
    if request.out:
        store.require_no_run(request.out)
    if chosen:
        with display, engine.translated(chosen):
            cards = _cards(chosen, request, display)
            if cards or not _only_opencl_reaches_the_gpu(chosen, request):
                survey.choose(
                    cards, request.arch, 0 if cards else max(request.cards or [request.device])
                )
                return _in_container(chosen, request, cards, display)
        display.say("Running natively: the images hold no driver for this GPU.")
    return native.run(request, display, prepare)


def hardware(request: Request) -> tuple[str, str | None, str]:
    """The architecture that a run would measure, its name if that can be had, and its lock."""
    if engine.named_host(request.host) and not request.native:
        return _hardware_by_engine(request)
    try:
        target = discovery.find(request.arch, request.device)
    except amd.NoRocm:
        if request.native or request.locked or not engine.local_socket():
            raise
        return _hardware_by_engine(request)
    return target.arch, target.name, locked.lock_here(request.arch, request.device)


def _hardware_by_engine(request: Request) -> tuple[str, str | None, str]:
    chosen = engine.find(request.host)
    with engine.translated(chosen):
        card = _card(chosen, request, Display())
    if card is None:
        return "cpu", None, "cpu"
    name = card.name if card.arch in architectures.NVIDIA else None
    return card.arch, name, lock_for(card.arch, card.driver_cuda_major)


def machine(request: Request) -> str:
    """The kind of CPU that a run would meet."""
    if engine.named_host(request.host) and not request.native:
        return images.machine_of(engine.find(request.host))
    return platform.machine()


def engine_for(request: Request, display: Display) -> Engine | None:
    if request.native or request.locked:
        if request.host or request.image:
            raise RequestError("--native and --locked use no engine: leave out --host and --image.")
        display.say(f"Running natively, with {'locked' if request.locked else 'its own'} software.")
        return None
    if request.file and not request.image:
        if request.host or request.base:
            raise RequestError("--file runs here in this Python, unless --image names an image.")
        display.say(f"Running {request.file.name} natively, in this Python.")
        return None
    if engine.named_host(request.host) or request.image:
        return engine.find(request.host)
    if not locked.is_served():
        display.say("Running natively: the images are for Linux on x86-64 and Arm.")
        return None
    try:
        return engine.find(None)
    except RequestError as error:
        display.say(f"{error} Running natively; --locked would pin the software.")
        return None


def _only_opencl_reaches_the_gpu(chosen: Engine, request: Request) -> bool:
    return chosen.is_local and request.arch in ("auto", "opencl") and bool(opencl.cards())


def _survey(chosen: Engine, request: Request, display: Display) -> survey.Survey:
    if request.image:
        return survey.Survey(chosen, images.obtain(chosen, request.image, display).id)
    small = request.base or (request.software or Software.current()).default_base("cpu")
    return survey.Survey(chosen, images.any_with_a_shell(chosen, small, display))


def cards_of(chosen: Engine, request: Request, display: Display) -> list[Card]:
    images.machine_of(chosen)
    return [] if request.arch == "cpu" else _survey(chosen, request, display).cards(request.arch)


def _cards(chosen: Engine, request: Request, display: Display) -> list[Card]:
    """Those that are asked for; none on a machine that has none."""
    found = cards_of(chosen, request, display)
    wanted = [request.device] if request.cards is None else request.cards or range(len(found))
    cards = [survey.choose(found, request.arch, index) for index in wanted if found]
    return [each for each in cards if each]


def _card(chosen: Engine, request: Request, display: Display) -> Card | None:
    return next(iter(_cards(chosen, request, display)), None)


def recipe_for(request: Request, card: Card | None) -> images.Recipe:
    lock = lock_for(card.arch, card.driver_cuda_major) if card else "cpu"
    return images.Recipe(request.software or Software.current(), request.lock or lock, request.base)


def _image(chosen: Engine, request: Request, card: Card | None, display: Display) -> Any:
    if request.image:
        return images.obtain(chosen, request.image, display)
    recipe = recipe_for(request, card)
    if not images.present(chosen, recipe.tag):
        native.check(request)  # a slip in the flags should not cost a build
    return images.build(chosen, recipe, display)


def _in_container(
    chosen: Engine, request: Request, cards: list[Card], display: Display
) -> Finished:
    image = _image(chosen, request, cards[0] if cards else None, display)
    with store.reserved(request.out):
        running = container.start_run(chosen, image, request, cards)
        name = next(iter(image.tags), image.short_id)
        display.say(f"Running in {name} on {chosen.name}, as the container {running.name}.")
        return container.finish(chosen, running, request.out, display)


def collect(name: str | None, host: str | None, out: Path | None, display: Display) -> Finished:
    chosen = engine.find(host)
    with display, engine.translated(chosen):
        waiting = {each.name: each for each in container.waiting(chosen)}
        if not waiting:
            raise RequestError(f"No run is waiting at {chosen.url}.")
        if name is None and len(waiting) == 1:
            (name,) = waiting
        if name not in waiting:
            raise RequestError(f"Name the run to collect. {suggestion(name or '', waiting)}")
        with store.reserved(out):
            return container.finish(chosen, waiting[name], out, display)


def build(request: Request, export: Path | None, display: Display) -> str:
    """An --arch that names a GPU needs none to be there, so that one machine can build for many."""
    if request.lock not in (None, *LOCKS):
        raise RequestError(f"Unknown lock {request.lock!r}. {suggestion(request.lock, LOCKS)}")
    export = export and outputs.named(export)
    chosen = engine.find(request.host)
    with display, engine.translated(chosen):
        card = None if request.lock else _card_to_build_for(chosen, request, display)
        recipe = recipe_for(request, card)
        image = images.build(chosen, recipe, display)
        if export:
            display.say(f"Writing {export}")
            images.export(image, export)
    return recipe.tag


def _card_to_build_for(chosen: Engine, request: Request, display: Display) -> Card | None:
    backend = architectures.backend_of(request.arch)
    if backend not in ("cuda", "hip"):
        return _card(chosen, request, display)
    assumed = Card(request.arch, request.arch, "", "")
    if backend == "hip":
        return assumed
    try:
        return _card(chosen, request, display) or assumed
    except RequestError:
        display.say(f"No {request.arch} card answers here, so a driver of 580 or later is assumed.")
        return assumed
