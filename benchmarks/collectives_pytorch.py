"""The collectives' rates beside torch.distributed's, with two ranks under torchrun and mpirun.

With one card both ranks share it, which proves the code and describes no link. Needs PyTorch:

    python -m benchmarks.collectives_pytorch
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from bench.results import store
from bench.results.view import SuiteView

SIZE, REPEATS, ROUNDS = 64 * 2**20, 6, 3
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
TORCHRUN += ["--master-addr=127.0.0.1"]
MPIRUN = ["mpirun", "-n", "2", "--bind-to", "none", sys.executable]
NAMES = ("all_reduce", "all_gather", "reduce_scatter", "broadcast", "alltoall")


def as_a_rank() -> None:
    import torch
    import torch.distributed as dist

    rank = int(os.environ["RANK"])
    if torch.cuda.device_count() < 2:
        os.environ["NCCL_HOSTID"] = f"rank-{rank}"
    torch.cuda.set_device(rank % torch.cuda.device_count())
    dist.init_process_group("nccl")
    whole, other = torch.zeros(2, SIZE // 4, device="cuda")
    half = other[: SIZE // 8]
    calls = (
        lambda: dist.all_reduce(whole),
        lambda: dist.all_gather_into_tensor(whole, half),
        lambda: dist.reduce_scatter_tensor(half, whole),
        lambda: dist.broadcast(whole, 0),
        lambda: dist.all_to_all_single(other, whole),
    )
    for call in calls:
        seconds = []
        for _ in range(1 + REPEATS):
            began = time.perf_counter()
            for _ in range(3):
                call()
            torch.cuda.synchronize()
            seconds.append((time.perf_counter() - began) / 3)
        if rank == 0:
            print(SIZE / median(seconds[1:]))
    dist.destroy_process_group()


def ours(launcher: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-b", str(SIZE), "-e", str(SIZE), "-w", "1", "--iters", str(3 * REPEATS)]
        flags += ["--collective", ",".join(NAMES), "--out", folder]
        subprocess.run(
            [*launcher, "-m", "bench", "collectives", *flags], capture_output=True, check=True
        )
        view = SuiteView(store.load(Path(folder)), "collectives")
    rates = view.metrics("algorithm_bandwidth", in_place=False)
    return [each.value or 0 for each in rates]


def theirs() -> list[float]:
    printed = subprocess.check_output(
        [*TORCHRUN, "-m", "benchmarks.collectives_pytorch"], text=True
    )
    return [float(each) for each in printed.split()[-len(NAMES) :]]


def main() -> None:
    """A rate moves by some percent from one job to the next, so the three take turns."""
    rounds = []
    for _ in range(ROUNDS):
        rounds.append([theirs(), ours(TORCHRUN), ours(MPIRUN)])
        print("GB/s:", np.round(np.array(rounds[-1]) / 1e9, 2).tolist(), flush=True)
    print("GB/s at 64 MiB   PyTorch  ours under torchrun  under mpirun")
    for name, usual, *rates in zip(NAMES, *np.median(rounds, axis=0), strict=True):
        print(
            f"{name:16} {usual / 1e9:7.2f}", *(f"{r / 1e9:11.2f} ({r / usual:.2f})" for r in rates)
        )


if __name__ == "__main__":
    if "RANK" in os.environ:
        as_a_rank()
    else:
        main()
