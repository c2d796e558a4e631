"""Suites that did not finish, and the card's counters before and after the run."""

from collections.abc import Iterator

from msgspec.structs import replace

from siliscope.judging.checks import limits
from siliscope.judging.checks.evidence import STOP_OTHERS, Evidence, row
from siliscope.results.declarations import Declarations, Owner
from siliscope.results.record import SuiteResult
from siliscope.results.review import OWNERS, Check, Grade
from siliscope.results.units import counted

_RESET = "Have the card reset; if it comes back, have it replaced."
_REPLACE = "Have the card replaced."
# NVIDIA's k8s-device-plugin keeps a card in service after these, which a program causes.
OF_PROGRAMS = {*(f"xid_{xid}" for xid in (13, 31, 43, 45, 68, 109)), "vm_faults"}
BY_A_PROGRAM = "A faulty program causes these, and not the card."
_AMD_EVENTS = {"vm_faults": "a VM fault", "resets": "a reset"}
ENDINGS = {
    "partial": "ran only in part",
    "skipped": "was skipped",
    "interrupted": "was interrupted",
    "failed": "failed",
}
_RECOVERIES = {
    "reset": ("a reset of the card", "Stop its users, and run `nvidia-smi --gpu-reset`."),
    "reboot": ("a reboot of the node", "Drain the node and reboot it."),
    "drain": ("the card to be drained and reset", "Let its work end, and have it reset."),
}


def suites(evidence: Evidence) -> Iterator[Check]:
    """Each that the run set out to measure, and did not finish."""
    run = evidence.run
    for name in (
        dict.fromkeys([*run.config.suites, *run.suites]) if not evidence.member.device else ()
    ):
        result = run.suites.get(name) or SuiteResult(status="failed", reason="It left no result.")
        if result.status in ("ok", "skipped") and not result.disturbed:
            continue
        declared = evidence.table.declarations.get(name, Declarations()).quantities
        owners = {each.belongs_to for each in declared} if evidence.member.cards else set()
        owner: Owner = next((each for each in OWNERS if each in owners), "host")
        detail, advice = f"The suite {name} {ENDINGS[result.status]}: {result.reason}", ""
        if result.disturbed:
            detail, advice = f"Other work used the GPU during {name}.", STOP_OTHERS
        yield replace(row(f"suite {name}", "unchecked", detail, advice, owner), required=True)


def of_counters(evidence: Evidence) -> Iterator[Check]:
    yield from (ecc(evidence), repairs(evidence))
    if not evidence.run.passive:
        yield from (driver_events(evidence), replays(evidence))
    elif evidence.count("gpu_lost"):  # all else of these two is of the time of a run
        yield driver_events(evidence)
    yield from recovery(evidence)


def ecc(evidence: Evidence) -> Check:
    name, corrected = "ECC errors", evidence.growth("ecc_corrected")
    for counter, what in (("ecc_uncorrected", "uncorrected"), ("ecc_deferred", "deferred")):
        if count := evidence.count(counter):
            detail = f"{counted(count, f'{what} error')} since the driver was loaded."
            return row(name, "fail", detail, _RESET, bound=limits.NONE.ceiling(count))
    if evidence.card.details.get("ecc") is False:
        return _without_ecc(evidence, name)
    if corrected is None or "ecc_uncorrected" not in evidence.card.counters:
        return evidence.unread(name)
    bound = limits.NONE.ceiling(max(corrected, 0))
    if evidence.run.passive:
        return row(name, "pass", "None uncorrected since the driver was loaded.")
    if corrected > 0:
        detail = f"{counted(corrected, 'error')} corrected during the run."
        advice = "No result was harmed. Watch whether the count grows."
        return row(name, "warn", detail, advice, bound=bound)
    return row(name, "pass", "None uncorrected, and none corrected during the run.", bound=bound)


def _without_ecc(evidence: Evidence, name: str) -> Check:
    model = evidence.model
    if not evidence.card.details.get("default_ecc", model and model.ships_with_ecc):
        return row(name, "unchecked", "The card runs without ECC, so it counts no errors.")
    detail = "ECC is turned off on a card that ships with it, so memory errors go unseen."
    remedy = "`nvidia-smi -e 1`" if evidence.card.vendor == "NVIDIA" else "amdgpu's ras_enable"
    return row(name, "warn", detail, f"Have it turned on with {remedy}, and reboot.")


def repairs(evidence: Evidence) -> Check:
    name = "memory repairs"
    for counter, state, advice in (
        ("repairs_failed", "has failed", _REPLACE),
        ("repairs_pending", "is pending", _RESET),
    ):
        if count := evidence.count(counter):
            detail = f"A row remap or a page's retirement {state}."
            return row(name, "fail", detail, advice, bound=limits.NONE.ceiling(count))
    if "repairs_pending" not in evidence.card.counters:
        return evidence.unread(name)
    if "remapped_rows" in evidence.card.counters:
        done, many, most = evidence.count("remapped_rows"), limits.MANY_ROWS, limits.MOST_ROWS
        detail = f"It has {counted(done, 'remapped row')}"
    else:
        done, many, most = evidence.count("retired_pages"), limits.MANY_PAGES, limits.MOST_PAGES
        detail = f"It has {counted(done, 'retired page')}"
    if evidence.card.vendor == "NVIDIA" and not (bound := most.ceiling(done)).holds:
        return row(name, "fail", f"{detail}, and no room for more.", _REPLACE, bound=bound)
    if not (bound := many.ceiling(done)).holds:
        advice = "Its memory is wearing out. Have it replaced if the count grows."
        return row(name, "warn", f"{detail}, which is many.", advice, bound=bound)
    return row(name, "pass", f"{detail}, and no repair is pending.", bound=bound)


def event_name(counter: str) -> str:
    return _AMD_EVENTS.get(counter) or counter.replace("xid_", "Xid ")


def _events(evidence: Evidence) -> dict[str, tuple[int, bool]]:
    """By name: how many there were, and whether a program causes such."""
    xids = [name for name in evidence.card.counters if name.startswith("xid_")]
    names = [*sorted(xids, key=lambda name: (len(name), name)), *_AMD_EVENTS]
    counts = {name: count for name in names if (count := evidence.count(name))}
    if last := evidence.count("last_xid"):  # all that earlier releases kept
        counts.setdefault(f"xid_{last}", 1)
    return {event_name(name): (count, name in OF_PROGRAMS) for name, count in counts.items()}


def driver_events(evidence: Evidence) -> Check:
    name, count = "driver events", evidence.growth("driver_events")
    advice = "The kernel's log (dmesg) says more."
    if evidence.count("gpu_lost"):
        detail = "The driver lost the card: it has fallen off the bus."
        advice = f"Reboot the node, and have the card's seat and supply checked. {advice}"
        return row(name, "fail", detail, advice, bound=limits.NONE.ceiling(1))
    events = _events(evidence)
    if count is None and not events:
        return evidence.unread(name)
    grave = sum(n for n, is_programs in events.values() if not is_programs)
    bound = limits.NONE.ceiling(grave if events else max(count or 0, 0))
    if not events and bound.holds:
        return row(name, "pass", "No Xid, fault or reset during the run.", bound=bound)
    count = max(count or 0, sum(n for n, _ in events.values()))
    detail = f"{counted(count, 'event')} during the run"
    detail += f": {', '.join(events)}." if events else "."
    if bound.holds:
        detail += f" {BY_A_PROGRAM}"
    return row(name, "warn" if bound.holds else "fail", detail, advice, bound=bound)


def recovery(evidence: Evidence) -> Iterator[Check]:
    name, action = "recovery", evidence.card.details.get("recovery_action")
    if action in (None, "none") and evidence.count("needs_recovery"):  # since the run began
        action = "reset"
    if action == "none":
        yield row(name, "pass", "The driver asks for no reset.", bound=limits.NONE.ceiling(0))
    elif action:
        what, advice = _RECOVERIES.get(str(action), (action, _RESET))
        detail = f"The driver asks for {what}."
        yield row(name, "fail", detail, advice, bound=limits.NONE.ceiling(1))


def replays(evidence: Evidence) -> Check:
    name, count = "PCIe replays", evidence.growth("pcie_replays")
    if count is None:
        return evidence.unread(name)
    count = max(count, 0)  # it may have wrapped or restarted
    bound = limits.REPLAYS.ceiling(count)
    verdict: Grade = "pass" if bound.holds else "fail"
    detail = f"{count:,} during the run; a sound link has at most {bound.limit:g}."
    advice = "Have the card reseated, and its riser checked."
    return row(name, verdict, detail, advice, bound=bound)
