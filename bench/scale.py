"""A factorization on a split card, beyond a memory limit, and across ranks. Each command prints a
TSV file, in which a run that fails is a row too."""

from __future__ import annotations

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = Path(os.environ.get("PROGRAMS", ROOT / "build/bench")).resolve()
BUILD = PROGRAMS.parent
SCRATCH = tempfile.TemporaryDirectory()
ANALYSIS = Path(SCRATCH.name, "analysis")

Row = dict[str, Any]
TIMES = ("status", "refactor_ms", "solve_ms", "backward_error")
HOT_AFTER = 2

# Open MPI on one machine, perhaps a container: shared memory alone, and root. taskset binds.
OPEN_MPI = {
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


class Table:
    def __init__(self, matrix: str, *columns: str) -> None:
        self.matrix = matrix
        self.columns = ("matrix", *columns)
        self.failed = False
        print(*self.columns, sep="\t", flush=True)

    def add(self, found: Row, **more: object) -> None:
        row = found | more | {"matrix": self.matrix}
        self.failed |= row["status"] != "ok"
        print(*("" if row.get(c) is None else row[c] for c in self.columns), sep="\t", flush=True)


def output(command: Sequence[object], **environment: str) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, env=os.environ | environment)
    return done.stdout


def report_of(command: Sequence[object], **environment: str) -> Row:
    printed = output(command, **environment)
    return dict(json.loads(printed)) if printed.startswith("{") else {"status": "no report"}


def rows_of(command: Sequence[object], **environment: str) -> list[Row]:
    lines = output(command, **environment).splitlines()
    return list(csv.DictReader((x for x in lines if not x.startswith("#")), delimiter="\t"))


def solve(matrix: str, device: str, repeat: int, *options: object) -> list[object]:
    """The first such command saves its analysis, and the others load it."""
    command: list[object] = [BUILD / "orrery", "solve", matrix, "--kind", "spd", "--json"]
    command += ["--load-analysis" if ANALYSIS.exists() else "--save-analysis", ANALYSIS]
    command += ["--device", device, "--repeat", repeat, "--set", f"hot_after={HOT_AFTER}"]
    return [*command, *options]


def traffic(found: Row, repeat: int) -> Row:
    """For a refactorization and a solve: the command makes a first pair, warms up, and times."""
    pairs = 1 + (HOT_AFTER + 1) + repeat
    moved = found.get("moved_bytes", {})
    return {f"{route}_bytes": count // pairs for route, count in moved.items()}


def split(matrix: str) -> Table:
    repeat = 9
    shim = BUILD / "tests/.libs/split_gpu.so"
    if not shim.exists():
        sys.exit(f"there is no {shim}; make tests/split_gpu.la")
    preload = f"{shim} {os.environ.get('LD_PRELOAD', '')}"
    table = Table(matrix, "gpus", "policy", *TIMES, "gpu_flops", "peer_bytes", "bus_bytes")
    for gpus, policy in [(1, "auto"), *((n, p) for n in (2, 4) for p in ("auto", "orrery"))]:
        command = solve(matrix, "cuda", repeat, "--policy", policy, "--set", f"cuda_workers={gpus}")
        splitting = {"LD_PRELOAD": preload, "ORRERY_SPLIT_GPU": str(gpus)} if gpus > 1 else {}
        found = report_of(command, **splitting)
        flops = " ".join(map(str, found.get("gpu_flops", ())))
        table.add(found | traffic(found, repeat), gpus=gpus, policy=policy, gpu_flops=flops)
    return table


def paging(matrix: str) -> Table:
    """Orrery is timed by its command, since the allocator of bench/solver would slow its paging."""
    repeat = 9
    table = Table(matrix, "solver", "limit_bytes", *TIMES, "peak_bytes", "bus_bytes")
    one_gpu = ("--set", "cuda_workers=1")
    whole = report_of(solve(matrix, "cuda", repeat, *one_gpu))
    table.add(whole, solver="orrery")
    if not whole.get("factor_bytes"):
        return table
    limit = whole["factor_bytes"] // 2
    paged = report_of(solve(matrix, "cuda", repeat, *one_gpu, "--memory-limit", limit))
    table.add(paged | traffic(paged, repeat), solver="orrery", limit_bytes=limit)
    if "cudss" not in os.environ.get("SOLVERS", "cudss"):
        return table
    options = ("--solvers", "cudss/default,cudss/hybrid", "--hybrid-limit", limit, "--repeat", 1)
    tries = rows_of([PROGRAMS / "solver", *options, "--kind", "spd", matrix])
    last_tries = {row["variant"]: row for row in tries}
    for variant, its_limit in (("default", None), ("hybrid", limit)):
        row = last_tries.get(variant, {"status": "no report"})
        table.add(row, solver="cudss", limit_bytes=its_limit, peak_bytes=row.get("device_bytes"))
    return table


def bound(cores: Sequence[int], command: Sequence[object]) -> list[object]:
    return ["taskset", "-c", ",".join(map(str, cores)), *command]


def launched(shares: Sequence[Sequence[int]], command: Sequence[object]) -> list[object]:
    """A rank on each share of the cores."""
    words = [word for cores in shares for word in (":", "-n", 1, *bound(cores, command))]
    return ["mpiexec", *words[1:]]


def ranks(matrix: str) -> Table:
    """On up to 16 cores, and with fewer than four, on two ranks."""
    allowed = sorted(os.sched_getaffinity(0))[:16]
    count = 4 if len(allowed) >= 4 else 2
    each = len(allowed) // count
    if each == 0:
        sys.exit("ranks need two cores")
    shares = [allowed[rank * each : (rank + 1) * each] for rank in range(count)]
    columns = ("solver", "ordering", "ranks", "threads", *TIMES, "largest_share")
    table = Table(matrix, *columns)

    def add_ours(found: Row, processes: int, threads: int) -> None:
        ok = found["status"] == "ok"
        share = round(found["largest_share_bytes"] / found["factor_bytes"], 4) if ok else None
        table.add(found, solver="orrery", ranks=processes, threads=threads, largest_share=share)

    add_ours(report_of(bound(allowed[: count * each], solve(matrix, "cpu", 3))), 1, count * each)
    add_ours(report_of(launched(shares, solve(matrix, "cpu", 3)), **OPEN_MPI), count, each)
    mumps = PROGRAMS / "parallel_mumps"
    if not mumps.exists():
        print(f"MUMPS is left out: there is no {mumps}", file=sys.stderr)
        return table
    command = launched(shares, [mumps, matrix, "metis", "pord"])
    rows = rows_of(command, OPENBLAS_NUM_THREADS=str(each), **OPEN_MPI)
    for row in rows or [{"status": "no report"}]:
        table.add({"status": "ok"} | row, solver="mumps", ranks=count)
    return table


def main() -> None:
    commands = {
        "split": (split, "laplace3d:80"),
        "paging": (paging, "laplace3d:100"),
        "ranks": (ranks, "laplace3d:60"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("matrix", nargs="?", help="a positive definite one, in place of the usual")
    arguments = parser.parse_args()
    measure, usual = commands[arguments.command]
    sys.exit(measure(arguments.matrix or usual).failed)


if __name__ == "__main__":
    main()
