"""The peaks that orrery inspect predicts, beside those of orrery solve. It prints a TSV file."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PROGRAMS", ROOT / "build/bench")).resolve().parent
SHARED = Path(os.environ.get("ORRERY_SHARED", ROOT.parent / "shared"))


class Case(NamedTuple):
    matrix: str
    gpus: int  # more than one are shares of one card
    kind: str = "auto"
    limit: str = ""


def shared(name: str) -> str:
    return f"{SHARED / name}.mtx.gz"


KKT = shared("matrices/indefinite/cont-201_kkt")
UNSYMMETRIC = shared("matrices/unsymmetric/bayer10")
REPLANNED = shared("matrices/unsymmetric/nnc1374")
CASES = [
    *(Case(matrix, 0) for matrix in ("laplace3d:40", KKT, UNSYMMETRIC, REPLANNED)),
    Case("laplace3d:60", 1),
    Case("laplace3d:60", 1, limit="256M"),
    Case(shared("kkt/iterates/case1354_pegase_condensed_last"), 1, "spd"),
    Case(KKT, 1),
    Case(shared("matrices/indefinite/cvxqp3_l_kkt"), 1),
    Case(shared("kkt/iterates/case1354_pegase_k2_last"), 1),
    Case(UNSYMMETRIC, 1),
    Case(REPLANNED, 1),
    *(Case("laplace3d:50", gpus, "general") for gpus in (2, 4)),
    *(Case("laplace3d:80", gpus) for gpus in (2, 4)),
    Case(shared("matrices/indefinite/cvxqp3_l_kkt"), 4),
    *(Case("laplace3d:60", gpus, limit="700M") for gpus in (2, 4)),
    Case("laplace3d:70", 4, limit="1400M"),
    *(Case("laplace3d:50", gpus, "general", "650M") for gpus in (2, 4)),
]


def orrery(case: Case, *arguments: str, **environment: str) -> Any:
    command = [str(BUILD / "orrery"), *arguments, case.matrix, "--kind", case.kind, "--json"]
    command += ["--device", "cuda" if case.gpus else "cpu"]
    command += ["--memory-limit", case.limit] if case.limit else []
    done = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | environment)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed")
    return json.loads(done.stdout)


def splitting(case: Case) -> dict[str, str]:
    preload = str(BUILD / "tests/.libs/split_gpu.so")
    return {"LD_PRELOAD": preload, "ORRERY_SPLIT_GPU": str(case.gpus)}


def predict(case: Case) -> Any:
    """With no look at the card, unless its speeds decide where the tasks go."""
    if case.gpus > 1:
        return orrery(case, "inspect", **splitting(case))
    options = ("--gpus", str(case.gpus)) if case.gpus else ()
    return orrery(case, "inspect", *options, CUDA_VISIBLE_DEVICES="")


def measure(case: Case) -> Any:
    """The peaks of a paged run on several GPUs follow its timing, so it is the middle of three."""
    options = ("solve", "--repeat", "1")
    if case.gpus < 2:
        return orrery(case, *options, *(("--set", "cuda_workers=1") if case.gpus else ()))
    runs = [orrery(case, *options, **splitting(case)) for _ in range(3 if case.limit else 1)]
    return sorted(runs, key=lambda run: sum(run["gpu_peak_bytes"]))[len(runs) // 2]


def fullest_first(found: Any) -> str:
    return " ".join(map(str, sorted(found["gpu_peak_bytes"], reverse=True)))


def main() -> None:
    """The cases on several GPUs take turns, since each has a core for each GPU."""
    print("matrix\tkind\tgpus\tlimit", end="\t")
    print("predicted_host\tmeasured_host\tpredicted_gpus\tmeasured_gpus\tbound")
    with ThreadPoolExecutor(4) as pool:
        predictions = [pool.submit(predict, case) for case in CASES]
        early = {case: pool.submit(measure, case) for case in CASES if case.gpus < 2}
    for case, prediction in zip(CASES, predictions):
        predicted = prediction.result()
        measured = early[case].result() if case in early else measure(case)
        cells = [Path(case.matrix).name.removesuffix(".mtx.gz"), measured["kind"], case.gpus]
        cells += [case.limit, predicted["host_bytes"], measured["host_peak_bytes"]]
        cells += [
            fullest_first(predicted),
            fullest_first(measured),
            predicted["device_bytes"] or "",
        ]
        print(*cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
