"""The solver's benchmark measures what it says, and the report computes what it says."""

import csv
import sys
from pathlib import Path

from command import ORRERY, SOURCE, Skip, array, coordinate, main, run

SOLVER = ORRERY.parent / "bench/solver"
SADDLE = [(1, 1, 2), (3, 1, 1), (2, 2, 2), (3, 2, 1)]


def rows(*arguments):
    printed = run("--repeat=1", "--set=device=cpu", *arguments, program=SOLVER).stdout
    lines = [line for line in printed.splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t"))


def report(*arguments):
    return run("-B", SOURCE / "bench/report", *arguments, program=sys.executable).stdout


def check_every_kind(solvers):
    definite = rows("--solvers", solvers, "--kind=spd", "--nrhs=3", "laplace2d:8")
    hermitian = [(1, 1, 1, 0), (2, 1, 2, 5), (3, 3, 1, 0)]
    general = [(2, 1, 1, 1), (1, 2, 3, 0), (3, 2, 0, 1), (3, 3, 2, 0)]
    files = [
        coordinate("saddle", SADDLE),
        coordinate("hermitian", hermitian, "complex hermitian"),
        coordinate("general", general, "complex general"),
    ]
    found = definite + rows("--solvers", solvers, "--nrhs=3", *files)
    for row in found:
        assert row["status"] == "ok" and float(row["backward_error"]) < 1e-14, row
        assert all(float(row[f"{x}_ms"]) > 0 for x in ("analysis", "refactor", "block_solve")), row
        if row["matrix"] == "saddle" and row["solver"] in ("orrery", "mumps"):
            assert (row["positive"], row["negative"]) == ("2", "1"), row
    return {row["solver"] for row in found}


def test_orrery():
    assert check_every_kind("orrery") == {"orrery"}
    double, single = rows("--kind=spd", "--copies=3", "--precision=both", "laplace2d:8")
    assert float(double["backward_error"]) < 1e-14 < float(single["backward_error"]) < 1e-5


def test_peers_on_the_cores():
    if "mumps" not in run("--help", program=SOLVER).stdout:
        raise Skip("not configured --with-cpu-peers")
    assert len(check_every_kind("cholmod,umfpack,klu,mumps")) == 4


def test_a_sequence_counts_wrong_inertias():
    for k, sign in enumerate([1, -1, 1]):
        coordinate(f"it{k}.mtx", [(i, j, sign * (k + 1) * v) for i, j, v in SADDLE])
        array(f"it{k}_rhs.mtx", [[1, 2, k]])
    (row,) = rows("--sequence", "--inertia=2,1", "it0.mtx", "it1.mtx", "it2.mtx")
    assert (row["iterates"], row["wrong_inertias"], row["failures"]) == ("3", "1", "0"), row
    assert float(row["backward_error"]) < 1e-14, row


def test_the_report_chooses_the_peers_setting():
    (model,) = rows(coordinate("saddle", SADDLE))
    made_up = [
        ("a", 5000, "orrery", "default", 0, 1, 1e-16),
        ("a", 5000, "cudss", "default", 0, 9, 1e-12),
        ("a", 5000, "cudss", "diagonal", 0, 1, 1e-3),
        ("a", 5000, "cudss", "diagonal", 1, 2, 1e-11),
        ("b", 9000, "orrery", "default", 0, 1, 1e-16),
        ("b", 9000, "cudss", "default", 0, 3, 1e-3),
        ("b", 9000, "cudss", "default", 2, 8, 1e-5),
        ("b", 9000, "cudss", "diagonal", 2, 5, 1e-4),
        ("small", 4999, "orrery", "default", 0, 2, 1e-16),
        ("small", 4999, "cudss", "default", 0, 1, 1e-16),
    ]
    with open("indefinite.tsv", "w") as file:
        writer = csv.DictWriter(file, model, delimiter="\t")
        writer.writeheader()
        keys = "matrix", "n", "solver", "variant", "steps_asked", "refactor_ms", "backward_error"
        writer.writerows({**model, **dict(zip(keys, row))} for row in made_up)
        writer.writerow({**model, "matrix": "c", "n": 9000, "status": "singular"})
    table = report("--results", Path.cwd(), "--print", "indefinite")
    for words in ("1 / 2 | 2.00", "diagonal + 1", "1 / 8 | 8.00", "default + 2", "**0.50**"):
        assert words in table, (words, table)
    assert "5,000 |  |  | 4.00 |" in table and "`singular` on c" in table, table


def test_the_report_holds_scaling_to_its_goals():
    made_up = {
        "split": [
            "gpus,policy,status,refactor_ms,gpu_flops",
            "1,auto,ok,20,100",
            "2,auto,ok,30,65 35",
            "2,orrery,ok,60,90 10",
            "4,auto,no report,,",
        ],
        "paging": [
            "solver,status,limit_bytes,refactor_ms,peak_bytes",
            "orrery,ok,,10,5e6",
            "orrery,ok,2e6,40,1.8e6",
            "cudss,ok,,50,9e6",
            "cudss,ok,2e6,300,3e6",
        ],
        "ranks": [
            "solver,ordering,ranks,threads,status,refactor_ms,largest_share",
            "orrery,,1,16,ok,100,1",
            "orrery,,4,4,ok,120,0.45",
            "mumps,metis,4,4,ok,600,0.3",
            "mumps,pord,4,4,ok,480,0.3",
        ],
    }
    for name, lines in made_up.items():
        Path(f"{name}.tsv").write_text("\n".join(lines).replace(",", "\t"))
    tables = report("--results", Path.cwd(), "--print", "summary", *made_up)
    in_summary = ("card's | **1.50**", "share | **0.30**", "core | 4.00", "limit | 0.90")
    of_ranks = ("process's | 1.20", "ranks | 0.25", "factor | **0.45**")
    in_rows = ("**1.30**, **0.70**", "`no report`", "**1.50** | 300 |  | **6.00**", "MUMPS, pord")
    for words in in_summary + of_ranks + in_rows:
        assert words in tables, (words, tables)


def test_the_report_shows_an_unused_gpu():
    lines = [
        "matrix,kind,gpus,limit,predicted_host,measured_host,predicted_gpus,measured_gpus",
        "a,spd,3,,1e6,1e6,4e6 1e6 0,5e6 0 0",
    ]
    Path("peaks.tsv").write_text("\n".join(lines).replace(",", "\t"))
    table = report("--results", Path.cwd(), "--print", "peaks")
    assert "| 4 / 5 | **0.80** | **inf**, 1.00 |" in table, table


def test_a_sweep_that_is_cut_short_keeps_its_rows():
    Path("matrices").mkdir()
    Path("matrices/INDEX.tsv").touch()
    Path("metg").write_text(
        "#!/bin/sh\nprintf '# cores\\nsystem\\tgrain_us\\nswept\\t512\\n'\n"
        "[ $# = 2 ] && printf '\\nsystem\\tworkers\\tmetg_us\\nhot\\t%s\\t1.5\\n' $2\n"
    )
    Path("metg").chmod(0o755)
    here = [f"{name}={Path.cwd()}" for name in ("PROGRAMS", "RESULTS", "SYSTEMS", "ORRERY_SHARED")]
    run(*here, SOURCE / "bench/run", "metg", program="env", expect=1)
    assert "swept" in Path("metg-all.tsv").read_text()
    table = report("--results", Path.cwd(), "--print", "metg")
    assert "| hot | 2 | 1.5 |" in table and "swept" not in table, table


def test_the_pages_show_the_results():
    report("--check")


if __name__ == "__main__":
    sys.exit(main(globals()))
