"""A second opinion on register forms, for a CPU with no published table. Prints a reference CSV.

It shares nothing with the suite: the C compiler assembles plain loops, and each figure is the
fastest of many long runs over the fastest run of a chain of additions.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

# The first of each is only ever read in a stream.
REGISTERS = {
    "r64": ["rdi", "rax", "rcx", "rdx", "rsi", *(f"r{n}" for n in range(8, 15))],
    "r32": ["edi", "eax", "ecx", "edx", "esi", *(f"r{n}d" for n in range(8, 15))],
    "r16": ["di", "ax", "cx", "dx", "si", *(f"r{n}w" for n in range(8, 15))],
    **{kind: [f"{kind}{n}" for n in range(15)] for kind in ("xmm", "ymm", "zmm")},
}
PER_TURN, TURNS = 308, 40  # a multiple of 11 and of 14 registers
_CLOBBERED = ", ".join(f'"{name}"' for name in ["rbx", *REGISTERS["r64"], *REGISTERS["xmm"]])


def instance(form: str, written: int, read: int) -> str:
    mnemonic, _, rest = form.partition(" ")
    operands = [
        "3" if kind == "i8" else REGISTERS[kind][read if at else written]
        for at, kind in enumerate(rest.split(", "))
    ]
    return f"{mnemonic} {', '.join(operands)}"


def units(form: str) -> list[list[str]]:
    """A chain through one register, and a stream that writes all the others by turns."""
    count = len(REGISTERS[form.split()[1].rstrip(",")])
    return [[instance(form, 1, 1)], [instance(form, written, 0) for written in range(1, count)]]


def program(loops: list[list[str]], rounds: int) -> str:
    timings = "".join(
        f"""began = __rdtsc();
        __asm__ volatile("vzeroall; mov eax, 8; mov edi, 8; mov ebx, {TURNS}; .p2align 6; 1:"
            ".rept {PER_TURN // len(unit)}; {"; ".join(unit)}; .endr;"
            "dec ebx; jnz 1b; vzeroupper; lfence" ::: {_CLOBBERED});
        ticks = __rdtsc() - began;
        if (!best[{at}] || ticks < best[{at}]) best[{at}] = ticks;
        """
        for at, unit in enumerate(loops)
    )
    return f"""#include <stdio.h>
    #include <x86intrin.h>
    unsigned long best[{len(loops)}], began, ticks;
    int main(void) {{
        for (int round = 0; round < {rounds}; round++) {{ {timings} }}
        for (int at = 1; at < {len(loops)}; at++) printf("%.2f\\n", (double)best[at] / best[0]);
    }}"""


def main(forms: Path, rounds: int = 10_000) -> None:
    """FORMS is a CSV file whose column inst names forms with no zeroing idiom."""
    names = [row["inst"] for row in csv.DictReader(forms.read_text("utf-8-sig").splitlines())]
    loops = [["add rax, rdi"], *(unit for name in names for unit in units(name))]
    with tempfile.TemporaryDirectory() as folder:
        binary = str(Path(folder) / "baseline")
        compiler = ["cc", "-masm=intel", "-x", "c", "-", "-o", binary]
        subprocess.run(compiler, input=program(loops, rounds), text=True, check=True)
        cycles = subprocess.check_output(binary, text=True).split()
    rows = zip(names, cycles[::2], cycles[1::2], strict=True)
    csv.writer(sys.stdout, lineterminator="\n").writerows([("inst", "lat", "rcp"), *rows])


if __name__ == "__main__":
    typer.run(main)
