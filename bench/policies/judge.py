#!/usr/bin/env python3
"""Simulate a list of workloads under the policy orrery and its rivals, and print a table."""

import argparse
import fnmatch
import json
import statistics
import subprocess
import tempfile
from pathlib import Path


def simulate(
    args: argparse.Namespace, folder: Path, workload: str, policy: str
) -> dict[str, float]:
    recording = folder / f"{args.platform}-{workload}.json"
    outcome = folder / f"{args.platform}-{workload}-{args.error}-{args.runs}-{policy}.json"
    if not recording.exists():
        record = [args.build / "bench/record", args.platform, workload, recording]
        # With no policy named, a solver is cut to suit its stations, which slows the rivals.
        subprocess.run([*record, "policy=dmdas"], check=True, stdout=subprocess.DEVNULL)
    if not outcome.exists():
        command = [args.build / "orrery-simulate", recording, "--platform", args.platform]
        command += ["--policy", policy, "--error", args.error, "--runs", args.runs]
        outcome.write_bytes(subprocess.check_output(command))
    found = json.loads(outcome.read_text())
    return {key: found[key] for key in ("makespan", "critical_path", "area")}


def rivals(args: argparse.Namespace) -> list[str]:
    if args.rivals:
        names = args.rivals.split(",")
    else:
        info = subprocess.check_output([args.build / "orrery", "info", "--json"])
        names = json.loads(info)["policies"]
    names = [name for name in names if not fnmatch.fnmatch(name, args.without)]
    return ["dmdas", *(name for name in names if name not in ("dmdas", "orrery"))]


def judge(args: argparse.Namespace, folder: Path) -> None:
    lines = args.workloads.read_text().splitlines()
    names = rivals(args)
    ratios = []
    print(f"Simulated on {args.platform}. A ratio is that policy's makespan over orrery's.\n")
    print("| Workload | `orrery`, ms | Lower bound | `dmdas` | Best rival | Which |")
    print("| --- | ---: | ---: | ---: | ---: | --- |")
    for workload in (line for line in lines if not line.startswith("#")):
        ours = simulate(args, folder, workload, "orrery")
        theirs = {name: simulate(args, folder, workload, name)["makespan"] for name in names}
        best = min(names, key=lambda name: float(f"{theirs[name]:.4g}"))
        times = max(ours["critical_path"], ours["area"]), theirs["dmdas"], theirs[best]
        ratios.append([time / ours["makespan"] for time in times])
        cells = " | ".join(f"{ratio:.3f}" for ratio in ratios[-1])
        print(f"| `{workload}` | {1e3 * ours['makespan']:.2f} | {cells} | `{best}` |", flush=True)
    means = " | ".join(f"{statistics.geometric_mean(c):.3f}" for c in zip(*ratios, strict=True))
    print(f"| Geometric mean | | {means} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, help="a file with a name on each line")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--platform", default="h100x4")
    parser.add_argument("--rivals", help="a,b,... (default: all of StarPU's)")
    parser.add_argument("--without", default="", help="a pattern of rivals to leave out")
    parser.add_argument("--error", default="0", help="in the costs that policies are told")
    parser.add_argument("--runs", default="3", help="of which the last is judged")
    parser.add_argument("--keep", type=Path, help="a folder of outcomes, to resume from")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        judge(args, args.keep or Path(scratch))


if __name__ == "__main__":
    main()
