"""From options to what will run where. All that this machine cannot serve is refused here."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from bench.blas import libraries, native
from bench.blas.libraries import GPU_LIBRARIES, Library
from bench.blas.options import Options, Table, read_tables
from bench.blas.quantities import CPU_HEADLINE_ORDER, GPU_HEADLINE_ORDER
from bench.blas.routines import Problem
from siliscope.cli.errors import NotApplicable, RequestError
from siliscope.devices import host
from siliscope.devices.target import Target
from siliscope.results.units import quantity


class Threads(Enum):
    """At which of the run's thread counts a problem is measured."""

    EVERY = auto()
    LEAST_AND_MOST = auto()
    MOST = auto()


@dataclass(frozen=True)
class Task:
    problem: Problem
    energy: bool = True
    threads: Threads = Threads.EVERY
    is_headline: bool = False  # which gets more samples


@dataclass(frozen=True)
class _Ladder:
    """A routine's square sizes in the default set. The GPU runs those of the CPU too."""

    sizes: tuple[int, ...]
    at_most_threads: tuple[int, ...] = ()
    on_gpu: tuple[int, ...] = ()
    cpu_energy: tuple[int, ...] = ()
    gpu_energy: tuple[int, ...] = ()
    scaling: int | None = None

    def threads(self, size: int) -> Threads:
        if size in self.at_most_threads:
            return Threads.MOST
        return Threads.EVERY if size == self.scaling else Threads.LEAST_AND_MOST


_VECTORS = (2**10, 2**14, 2**18, 2**22)
_MATRICES = (32, 128, 512)
_LEVEL_3 = _Ladder(_MATRICES, (1024,), (2048, 8192), cpu_energy=(512,))
# A GPU's window of energy takes a second, so only four routines have one.
_DEFAULT_SET = {
    "DAXPY": _Ladder(_VECTORS, (), (2**27,), (2**22,), (2**27,), scaling=2**22),
    "DASUM": _Ladder(_VECTORS, (), (2**27,)),
    "DGEMV": _Ladder((*_MATRICES, 2048), (), (8192,), cpu_energy=(2048,)),
    "DGEMM": _Ladder(
        sizes=(16, 32, 64, 128, 256, 512, 1024),
        at_most_threads=(2048,),
        on_gpu=(4096, 8192),
        cpu_energy=(512, 1024),
        gpu_energy=(8192,),
        scaling=1024,
    ),
    "SGEMM": replace(_LEVEL_3, at_most_threads=(2048,), on_gpu=(8192,)),
    "DSYRK": _LEVEL_3,
    "DSYR2K": _LEVEL_3,
    "DGESV": replace(_LEVEL_3, gpu_energy=(8192,)),
    "NAIVE": _Ladder((32, 128), (), (512, 2048), (128,), (2048,)),
}
_QUICK_SET = {
    "DAXPY": _Ladder((2**10,), on_gpu=(2**24,)),
    "DGEMM": _Ladder((32, 512), (1024,), (8192,), cpu_energy=(1024,), gpu_energy=(8192,)),
}
_LONGEST_CALL = 0.1  # seconds, in the default set with up to four libraries


@dataclass
class Plan:
    """`longest_call` is where a slow library stops; a user's own problems all run."""

    libraries: list[Library]
    thread_counts: list[int]
    cpu: list[Task] = field(default_factory=list)
    gpu: list[Task] = field(default_factory=list)
    naive: Library | None = None
    longest_call: float | None = None
    notes: list[str] = field(default_factory=list)

    def cpu_tasks(self, threads: int) -> list[Task]:
        least, most = self.thread_counts[0], self.thread_counts[-1]
        due = {
            Threads.EVERY: True,
            Threads.LEAST_AND_MOST: threads in (least, most),
            Threads.MOST: threads == most,
        }
        return [task for task in self.cpu if due[task.threads]]


def make(options: Options, target: Target, quick: bool) -> Plan:
    gpu_library = GPU_LIBRARIES.get(target.backend)
    named = {name.lower() for name in options.libraries}
    if absent := named & set(GPU_LIBRARIES.values()) - {gpu_library}:
        raise RequestError(f"{_needs(min(absent), target)} Choose another library.")
    plan = Plan(libraries.choose(options.libraries), _thread_counts(options, quick))
    uses_cpu, uses_gpu = named != {gpu_library}, gpu_library in (named or {gpu_library} - {None})
    if options.benchmarks is None:
        _add_ladders(plan, _QUICK_SET if quick else _DEFAULT_SET, uses_cpu, uses_gpu)
        if options.threads != "sweep":
            plan.cpu = [replace(task, threads=Threads.EVERY) for task in plan.cpu]
    else:
        tables, plan.notes = read_tables(options.benchmarks)
        _add_tables(plan, tables, target, uses_cpu, uses_gpu)
    if uses_cpu and not plan.libraries:
        remedy = libraries.FAMILIES["openblas"].remedy
        plan.notes.append(f"No BLAS library was found for the CPU. Run `{remedy}`.")
        plan.cpu = [task for task in plan.cpu if task.problem.operation.name == "naive"]
    if not plan.cpu and not plan.gpu:
        raise NotApplicable(f"Nothing is left to measure. {' '.join(plan.notes)}")
    if any(task.problem.operation.name == "naive" for task in plan.cpu):
        compiler = options.naive_compiler or native.c_compiler()
        plan.naive = Library("naive", native.build_naive(compiler, options.naive_flags))
    return plan


def _needs(gpu_library: str, target: Target) -> str:
    vendor = "an NVIDIA" if gpu_library == "cublas" else "an AMD"
    return f"{gpu_library} needs {vendor} GPU, and the device is {target.name}."


def _thread_counts(options: Options, quick: bool) -> list[int]:
    allowed, asked = host.allowed_threads(), options.threads
    if isinstance(asked, str):
        doublings = [2**power for power in range(1 if quick else allowed.bit_length())]
        return sorted({allowed, *(doublings if asked == "sweep" else ())})
    counts = sorted({asked} if isinstance(asked, int) else set(asked))
    if counts[-1] > allowed:
        raise RequestError(
            f"threads holds {counts[-1]}, and this process's affinity and CPU quota allow "
            f"{allowed}. Ask for fewer."
        )
    return counts


def _add_ladders(plan: Plan, ladders: dict[str, _Ladder], uses_cpu: bool, uses_gpu: bool) -> None:
    plan.longest_call = _LONGEST_CALL * min(4 / max(len(plan.libraries), 1), 1)
    for name, ladder in ladders.items():
        sizes = ladder.sizes + ladder.at_most_threads
        for size in sizes if uses_cpu else ():
            problem = Problem.square(name, size)
            is_headline = (name, size) == ("DGEMM", CPU_HEADLINE_ORDER)
            energy = size in ladder.cpu_energy
            plan.cpu.append(Task(problem, energy, ladder.threads(size), is_headline))
        for size in sizes + ladder.on_gpu if uses_gpu else ():
            is_headline = (name, size) == ("DGEMM", GPU_HEADLINE_ORDER)
            energy = size in ladder.gpu_energy
            plan.gpu.append(Task(Problem.square(name, size), energy, is_headline=is_headline))


def _add_tables(
    plan: Plan, tables: Iterable[Table], target: Target, uses_cpu: bool, uses_gpu: bool
) -> None:
    on_cpu: dict[Problem, None] = {}
    on_gpu: dict[Problem, None] = {}
    free = host.available_memory()
    for table in tables:
        if table.gpu_library not in (None, GPU_LIBRARIES.get(target.backend)):
            plan.notes.append(f"{table.place} is skipped: {_needs(str(table.gpu_library), target)}")
            continue
        if uses_cpu and not table.gpu_library:
            _require_memory(table, free, "free memory", "")
            on_cpu |= dict.fromkeys(table.problems())
        wants_gpu = uses_gpu or table.gpu_library
        if wants_gpu and not table.largest.operation.on_gpu:
            plan.notes.append(f"{table.place}: {table.routine} is measured on CPU libraries only.")
        elif wants_gpu:
            way_out = "" if table.gpu_library else ", or name only CPU libraries"
            _require_memory(table, target.memory_bytes or 0, "memory on the GPU", way_out)
            on_gpu |= dict.fromkeys(table.problems())
    plan.cpu, plan.gpu = list(map(Task, on_cpu)), list(map(Task, on_gpu))


def _require_memory(table: Table, there: int, kind: str, way_out: str) -> None:
    if (needed := table.largest.footprint) > there:
        raise RequestError(
            f"{table.place}: {table.largest} needs {quantity(needed, 'B')}, and there is "
            f"{quantity(there, 'B')} of {kind}. Lower its {table.keys}{way_out}."
        )
