"""The commands of `python -m bench` that belong to no one suite."""

import signal
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from bench import architectures, suites
from bench.devices import compiler, gpu
from bench.errors import RequestError
from bench.progress import say
from bench.results import store
from bench.suites import settings
from bench.suites.runner import Run


def run(
    arch: Annotated[str, typer.Option(help="auto, cpu, opencl, sm_90, gfx90a, …")] = "auto",
    names: Annotated[str, typer.Option("--suites", help="A list; default: all.")] = "",
    quick: Annotated[bool, typer.Option("--quick", help="Fewer points, wider intervals.")] = False,
    config: Annotated[Path | None, typer.Option(help="A TOML file of suites' options.")] = None,
    device: Annotated[int, typer.Option(help="Which of the visible GPUs.")] = 0,
    out: Annotated[Path | None, typer.Option(help="The run's folder; default: runs/<id>.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For random inputs.")] = 1,
    time_limit: Annotated[float | None, typer.Option(min=1, help="Seconds a suite.")] = None,
    # The appliance starts other versions of this command with these, so they must stay.
    replay: Annotated[Path | None, typer.Option(hidden=True)] = None,
    check: Annotated[bool, typer.Option("--check", hidden=True)] = False,
    no_report: Annotated[bool, typer.Option("--no-report", hidden=True)] = False,
) -> None:
    """Measure this machine into a run's folder, and print a summary."""
    if replay:
        wanted = settings.replayed(replay)
    else:
        wanted = replace(settings.config_of(names, config), quick=quick, seed=seed)
    if check:
        print(*settings.foreign_code(wanted.options), sep="\n", end="")
        return
    if out:
        store.require_no_run(out)
    # An engine or a scheduler stops a run with SIGTERM; it ends as Ctrl-C would end it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    planned = Run(replace(wanted, arch=arch, device=device))
    folder = out or Path("runs") / planned.record.id
    say(f"Measuring {planned.target.name} ({planned.target.arch}): {', '.join(wanted.suites)}")
    if no_report:
        print(folder, flush=True)
    outcome = planned.measure(folder, time_limit)
    if not no_report:
        from bench.publish import summary

        summary.conclude(outcome.record, folder)
    raise SystemExit(outcome.exit_status)


def compile_kernels(
    archs: Annotated[str, typer.Option("--arch", help="A list, such as sm_90,gfx90a.")],
    names: Annotated[str, typer.Option("--suites", help="A list; default: all.")] = "",
) -> None:
    """Compile every GPU kernel into the cache. Needs no device."""
    for arch in [architectures.parse(each) for each in archs.split(",")]:
        if architectures.backend_of(arch) not in ("cuda", "hip") or arch == "auto":
            raise RequestError(f"--arch {arch} names no GPU. Give one such as sm_90 or gfx90a.")
        programs = [gpu.BASICS]
        for name in settings.suite_names(names):
            programs += suites.load(name).programs(arch)
        print(f"{arch}: {len(compiler.build_all(programs, arch))} programs compiled", flush=True)
