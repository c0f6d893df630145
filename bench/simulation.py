"""The simulator against measured times, and simulated scaling. Each command prints a TSV file."""

from __future__ import annotations

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = Path(os.environ.get("PROGRAMS", ROOT / "build/bench"))
SHARED = Path(os.environ.get("ORRERY_SHARED", ROOT.parent / "shared"))
SCRATCH = tempfile.TemporaryDirectory()
RECORDING = Path(SCRATCH.name, "recording.json")

H100_RESULTS = ROOT / "bench/results/h100"
# The matrices to whose times src/simulate/model.c is fitted. All others are held out.
FITTED = ("494_bus", "bcsstk18", "jnlbrng1", "laplace3d:40", "laplace2d:1000", "laplace3d:100")
WORKLOADS = {
    "cpu": ("cholesky:3072:256", "laplace3d:40", "stencil:16:32:200"),
    "cuda": ("cholesky:16384:2048", "laplace3d:80", "stencil:16:32:200"),
}


def row(*cells: object) -> None:
    print(*(f"{c:.5g}" if isinstance(c, float) else c for c in cells), sep="\t", flush=True)


def output(program: Path, *arguments: object) -> str:
    done = subprocess.run([program, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{program.name} failed on {' '.join(map(str, arguments))}")
    return done.stdout


def record(platform: object, workload: object, *settings: str) -> tuple[int, int, float]:
    """Into RECORDING. Returns the CPU workers, the GPUs and the measured milliseconds."""
    cores, gpus, ms = output(PROGRAMS / "record", platform, workload, RECORDING, *settings).split()
    return int(cores), int(gpus), float(ms)


def simulate(platform: object, *options: str) -> Any:
    helper = PROGRAMS.parent / "orrery-simulate"
    if not helper.exists():
        sys.exit("this build cannot simulate; see doc/simulation.md")
    return json.loads(output(helper, RECORDING, "--platform", platform, *options))


def describe(**fields: object) -> str:
    platform = {"format": "orrery-platform", "version": 1, "like": "h100x1", **fields}
    path = Path(SCRATCH.name, "platform.json")
    path.write_text(json.dumps(platform), encoding="utf-8")
    return str(path)


def on_this_machine(device: str, workloads: list[str]) -> None:
    """The costs are recorded in other runs than those that are timed. A task's overhead is that
    of a chain of empty ones."""
    settings = [f"device={device}"]
    tasks = 2000
    cores, gpus, ms = record("here", f"chain:1:{tasks}:0:8", "replay=off", *settings)
    overhead = {"cpu_task_us" if device == "cpu" else "gpu_task_us": 1e3 * ms / tasks}
    platform = describe(name="this machine", cores=max(cores, 1), gpus=gpus, **overhead)
    print(f"# {cores} CPU workers and {gpus} GPUs; {1e3 * ms / tasks:.3g} us a task")
    row("workload", "tasks", "measured_ms", "simulated_ms")
    for workload in workloads or WORKLOADS[device]:
        measured = record("here", workload, *settings)[2]
        simulated = simulate(platform, "--device", device)
        row(workload, simulated["tasks"], measured, 1e3 * simulated["makespan"])


def against_results(results: Path, largest: float, kept: Path) -> None:
    """The model alone, against the refactorizations of bench/run that have a matrix at hand."""
    row("workload", "role", "measured_ms", "simulated_ms")
    for name in ("cholesky.tsv", "cholesky-large.tsv"):
        lines = (results / name).read_text(encoding="utf-8").splitlines()
        for run in csv.DictReader((x for x in lines if x[0] != "#"), delimiter="\t"):
            matrix = run["matrix"]
            sources = [matrix] if ":" in matrix else list(SHARED.glob(f"*/*/{matrix}.mtx*"))
            if (run["solver"], run["type"]) != ("orrery", "f64") or int(run["n"]) > largest:
                continue
            if not sources:
                print(f"{matrix} is left out: it is not in {SHARED}", file=sys.stderr)
                continue
            record("h100x1", sources[0], "device=cuda", f"analysis={kept / matrix}.analysis")
            simulated = simulate("h100x1", "--device", "cuda")["makespan"]
            role = "fitted" if matrix in FITTED else "held out"
            row(matrix, role, float(run["refactor_ms"]), 1e3 * simulated)


def scaling(matrix: str, policies: list[str], kept: Path) -> None:
    """The first row is one GPU with all the memory it wants, which factors the tree as one part."""
    row("matrix", "platform", "gpus", "policy", "tasks", "paged", "simulated_ms",
        "bound_ms", "moved_gb", "peak_gb")  # fmt: skip
    settings = ("device=cuda", f"analysis={kept / Path(matrix).name}.analysis")

    def report(platform: str, gpus: int, policy: str) -> None:
        found = simulate(platform, "--device", "cuda", "--policy", policy)
        row(matrix, found["platform"], gpus, policy, found["tasks"], int(found["paged"]),
            1e3 * found["makespan"], 1e3 * max(found["critical_path"], found["area"]),
            found["bytes_moved"] / 1e9, max(found["peak_bytes"]["gpus"]) / 1e9)  # fmt: skip

    ample = describe(name="h100x1, in core", gpu_gb=1e4)
    record(ample, matrix, *settings)
    report(ample, 1, policies[0])
    for gpus in (1, 2, 4, 8):
        for platform in (f"h100x{gpus}", f"h100x{gpus}-pcie")[: 1 + (gpus > 1)]:
            for policy in policies if gpus > 1 else policies[:1]:
                record(platform, matrix, *settings, f"policy={policy}")
                report(platform, gpus, policy)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/simulation.py", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for device in WORKLOADS:
        here = commands.add_parser(device, help=f"run workloads with device={device}, and simulate")
        here.add_argument("workloads", nargs="*", metavar="WORKLOAD")
    recorded = commands.add_parser("h100", help="hold the model against an H100's times")
    recorded.add_argument("--results", type=Path, default=H100_RESULTS, metavar="DIR")
    recorded.add_argument("--largest", type=float, default=float("inf"), metavar="ORDER")
    scale = commands.add_parser("scaling", help="factor a matrix on 1 to 8 simulated H100s")
    scale.add_argument("matrix", nargs="?", default="laplace3d:160")
    scale.add_argument("--policies", default="auto,dmdas,orrery")
    for command in (recorded, scale):
        command.add_argument("--analyses", type=Path, default=SCRATCH.name, help="keep them there")
    arguments = parser.parse_args()
    with SCRATCH:
        if arguments.command == "h100":
            against_results(arguments.results, arguments.largest, arguments.analyses)
        elif arguments.command == "scaling":
            scaling(arguments.matrix, arguments.policies.split(","), arguments.analyses)
        else:
            on_this_machine(arguments.command, arguments.workloads)


if __name__ == "__main__":
    main()
