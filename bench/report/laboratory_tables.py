"""The tables of clients, tracing and endurance."""

from __future__ import annotations

from cells import both, figure, ratio, speedup, table
from results import Results

PYTHON_US = 20


def ipopt(results: Results) -> str:
    """MUMPS's run of each problem comes before Orrery's."""
    runs = results.runs("ipopt")
    rows = []
    for theirs, ours in zip(runs[::2], runs[1::2]):
        cells = [both(ours[column], theirs[column]) for column in ("iterations", "total_s")]
        gain = theirs["total_s"] / ours["total_s"]
        rows.append([ours.text["problem"], figure(ours["variables"]), *cells, speedup(gain)])
    return table(["Problem", "Variables", "Iterations", "Seconds", "×"], rows)


def python(results: Results) -> str:
    rows = (
        [run.text["library"], run.text["device"], figure(run["c_us"])]
        + [ratio(run[x], run[x] > PYTHON_US) for x in ("more_us", "more_with_out_us")]
        for run in results.runs("python")
    )
    return table(["Arrays", "Device", "From C, µs", "Python adds, µs", "With `out`"], rows, words=2)


def metg(results: Results) -> str:
    rows = (
        [device, run.text["system"], figure(run["workers"]), figure(run["metg_us"])]
        for device, name in (("GPU", "cuda"), ("Cores", "1"), ("Cores", "2"), ("Cores", "all"))
        for run in results.runs(f"metg-{name}")
        if "metg_us" in run.text
    )
    return table(["Device", "System", "Workers", "METG, µs"], rows, words=2)


def tracing(results: Results) -> str:
    rows = []
    for run in results.runs("tracing"):
        ratios = [ratio(run[x], run[x] > 1.05) for x in ("traced_ratio", "recorded_ratio")]
        rows.append([run.text["device"], run.text["replay"], figure(run["run_ms"]), *ratios])
    return table(
        ["Device", "Replay", "A run, ms", "Traced ÷ that", "Recorded ÷ that"], rows, words=2
    )


def endurance(results: Results) -> str:
    columns = ("count", "us_each", "host_bytes_each")
    rows = (
        [run.text["work"], *(figure(run[x]) for x in columns)] for run in results.runs("endurance")
    )
    return table(["Work", "Count", "µs each", "Host bytes each"], rows)
