"""Several ranks, all on this machine; and solves that do not fit in memory."""

import itertools
import json
import math
import os
import sys
from pathlib import Path

from command import ORRERY, TRIDIAGONAL, Skip, coordinate, has_gpu, main, objects, read_array, run

BUILD = Path.cwd()
MPIEXEC = os.environ.get("ORRERY_MPIEXEC")

# For Open MPI: shared memory and the loopback alone, more ranks than cores, and root. It frees
# little of what it allocates, and unloads the code that would let leaks be told from ours.
SETTINGS = {
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "ASAN_OPTIONS": "detect_leaks=0",
}


def launch(*arguments, expect=0, gpus=False):
    """GPUs are hidden unless asked for: ranks take turns on a card, and each task waits for one.
    An empty list would not hide them under compute-sanitizer."""
    if not MPIEXEC:
        raise Skip("it needs a build with MPI, and mpiexec")
    settings = [f"{name}={value}" for name, value in SETTINGS.items()]
    settings += [] if gpus else ["CUDA_VISIBLE_DEVICES=-1"]
    return run(*settings, MPIEXEC, *arguments, expect=expect, program="env")


def solve_on(ranks, *arguments, **options):
    done = launch("-n", ranks, ORRERY, "solve", *arguments, "--json", **options)
    return [json.loads(line) for line in done.stdout.splitlines()]


def grid(name, side, form, shift, forward=-1, backward=-1):
    """A cube's 7-point matrix, with 6 - shift on the diagonal."""
    entries = []
    for at, point in enumerate(itertools.product(range(side), repeat=3), 1):
        entries.append((at, at, 6 - shift))
        for place, step in zip(point, (side * side, side, 1)):
            if place > 0:
                entries.append((at, at - step, backward))
            if place > 0 and "general" in form:
                entries.append((at - step, at, forward))
    if "complex" in form:
        entries = [(i, j, complex(v).real, complex(v).imag) for i, j, v in entries]
    return coordinate(name, entries, form, (side**3, side**3))


def inertia_of_grid(side, shift):
    line = [2 - 2 * math.cos(math.pi * k / (side + 1)) for k in range(1, side + 1)]
    negative = sum(sum(parts) < shift for parts in itertools.product(line, repeat=3))
    return [side**3 - negative, negative, 0]


def one_of_each_kind(side):
    """Files, with the kind and inertia of each. A phase on the edges changes no eigenvalue."""
    phase, definite = complex(0.6, 0.8), inertia_of_grid(side, 0)
    return [
        (grid("spd", side, "real symmetric", 0), "spd", definite),
        (grid("hpd", side, "complex hermitian", 0, backward=phase), "hpd", definite),
        (grid("ldl", side, "real symmetric", 4.7), "symmetric", inertia_of_grid(side, 4.7)),
        (
            grid("ldh", side, "complex hermitian", 3.1, backward=phase),
            "hermitian",
            inertia_of_grid(side, 3.1),
        ),
        (grid("ldt", side, "complex symmetric", 3 + 1j), "symmetric", None),
        (grid("lu", side, "real general", 5.5, forward=-2), "general", None),
        (grid("zlu", side, "complex general", 4j, forward=1j), "general", None),
    ]


def check_kinds(systems, found):
    assert len(found) == len(systems), found
    for (_, kind, inertia), got in zip(systems, found):
        assert (got["status"], got["kind"], got["inertia"]) == ("ok", kind, inertia), got
        assert got["backward_error"] <= 1e-14, got


def test_graphs():
    for ranks in 1, 2, 4:
        launch("-n", ranks, BUILD / "tests/across_ranks")


def test_graphs_on_a_gpu():
    if not has_gpu():
        raise Skip("it needs a GPU")
    launch("-n", 1, BUILD / "tests/across_ranks", gpus=True)


def test_the_halo_example():
    assert "2 ranks" in launch("-n", 2, BUILD / "examples/halo").stdout


def test_every_kind():
    systems = one_of_each_kind(12)
    for ranks in 1, 2, 4:
        found = solve_on(ranks, *(file for file, _, _ in systems), "--set=parts=12")
        check_kinds(systems, found)
        for got in found:
            assert got["ranks"] == ranks, got
            assert got["largest_share_bytes"] <= 1.6 * got["factor_bytes"] / ranks, got


def test_ranks_that_share_a_gpu():
    if not has_gpu():
        raise Skip("it needs a GPU")
    systems = one_of_each_kind(7)
    options = "--set=parts=3", "--device=cuda", "--repeat=1"
    check_kinds(systems, solve_on(2, *(file for file, _, _ in systems), *options, gpus=True))


def test_a_rank_of_many_cores_leaves_one_to_its_messages():
    """`info` makes a context that is local to its rank. Only one runs it, or their lines mix."""
    local = json.loads(launch("-n", 1, ORRERY, "info", "--json", ":", "-n", 1, "true").stdout)
    workers = local["cpu_workers"] - (local["cpu_workers"] >= 4)
    printed = launch("-n", 2, ORRERY, "solve", "laplace2d:5").stdout
    assert f"the first on {workers} CPU worker" in printed, (local, printed)


def test_the_solution_is_written_once():
    (got,) = solve_on(4, "laplace3d:24", "--out=x", "--device=cpu")
    assert got["largest_share_bytes"] <= 0.4 * got["factor_bytes"], got
    (x,) = read_array(Path("x").read_text())
    assert len(x) == 24**3 and all(abs(entry - 1) < 1e-12 for entry in x)


def test_a_failure_on_one_rank_ends_all_alike():
    """Each rank has a folder of its own, and reports its exit status there."""
    for rank in "01":
        os.mkdir(rank)
        grid(f"{rank}/indefinite", 8, "real symmetric", 1)
        coordinate(f"{rank}/good", TRIDIAGONAL)
    coordinate("0/torn", TRIDIAGONAL)
    Path("1/torn").write_text("%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1")
    files = "indefinite", "torn", "laplace3d:16", "good"
    script = '"$0" solve "$@" --kind=spd --set=parts=4 --json; echo $? > status'
    first, second = (["-n", 1, "-wdir", r, "sh", "-c", script, ORRERY, *files] for r in "01")
    done = launch(*first, "--device=cpu", ":", *second, "--device=cpu", "--memory-limit=1M")
    found = [json.loads(line) for line in done.stdout.splitlines()]
    statuses = ["not_positive_definite", "bad_format", "out_of_memory", "ok"]
    assert [got["status"] for got in found] == statuses, found
    assert all("rank 1: " in got["message"] for got in found[1:3]), found
    assert [Path(f"{rank}/status").read_text() for rank in "01"] == ["3\n"] * 2


def test_ranks_that_spill():
    options = "laplace3d:24", "--device=cpu", "--scratch=.", "--memory-limit=8M"
    (got,) = solve_on(2, *options)
    assert got["backward_error"] <= 1e-14 and got["peak_bytes"] <= 8 << 20, got
    assert got["moved_bytes"]["disk"] > 0, got


def test_the_limit_that_is_asked_for_is_enough():
    """Unless the solver then plans again: here, when Cholesky gives way."""
    systems = [("laplace3d:20", "spd", [8000, 0, 0]), one_of_each_kind(14)[2]]
    places = [["--device=cpu"], ["--device=cpu", "--scratch=."]] + [["--device=cuda"]] * has_gpu()
    for place, (plans, system) in itertools.product(places, enumerate(systems, 1)):
        limit, refusals = 100_000, 0
        while True:
            options = *place, "--memory-limit", limit, "--repeat=1"
            (got,) = objects("solve", system[0], *options, expect=None)
            if got["status"] != "out_of_memory" or refusals == plans:
                break
            assert got["factor_ms"] is None, got
            limit, refusals = int(got["message"].split("at least ")[1].split()[0]), refusals + 1
        check_kinds([system], [got])
        assert refusals > 0 and (got["replans"] or got["peak_bytes"] <= limit), got


if __name__ == "__main__":
    sys.exit(main(globals()))
