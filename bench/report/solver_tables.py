"""The solver's tables, matrix by matrix."""

from __future__ import annotations

import math
from collections.abc import Sequence

from cells import both, error, figure, ratio, speedup, table
from results import Match, Results, Run, core_speedups, mean, speedups

HOT = {"Refactor": "refactor_ms", "Solve": "solve_ms"}
PHASES = {
    **HOT,
    "64 solves": "block_solve_ms",
    "Analysis": "analysis_ms",
    "First answer": "first_answer_ms",
}
MEAN = "Geometric mean, n ≥ 5,000"
NOTHING = Run({})
PEAK_TOLERANCE = 0.15


def label(match: Match) -> list[str]:
    ours = match.ours
    kind_of_number = "" if ours.text["type"] == "f64" else f", {ours.text['type']}"
    return [ours.name + kind_of_number, figure(ours["n"])]


def compared(match: Match, column: str, theirs: Run | None) -> list[str]:
    times = both(match.ours[column], (theirs or NOTHING)[column])
    return [times, speedup(match.speedup(column, theirs))]


def headings(phases: dict[str, str]) -> list[str]:
    return [heading for phase in phases for heading in (f"{phase}, ms", "×")]


def failures(matches: Sequence[Match]) -> str:
    """A sentence for each way in which a solver failed, since those ratios are missing."""
    groups: dict[str, list[str]] = {}
    for match in matches:
        ours = [] if match.ours.ok else [f"Orrery reports `{match.ours.text['status']}`"]
        theirs = ["cuDSS fails"] if match.of("cudss") and not match.cudss else []
        if ours or theirs:
            groups.setdefault(" and ".join(ours + theirs), []).append(match.ours.name)
    return "".join(f"\n\n{what} on {', '.join(names)}." for what, names in groups.items())


def times(matches: Sequence[Match], phases: dict[str, str], with_setting: bool = False) -> str:
    rows = []
    for match in (match for match in matches if match.ours.ok):
        cells = [
            cell for column in phases.values() for cell in compared(match, column, match.cudss)
        ]
        setting = [match.cudss.setting if match.cudss else ""] * with_setting
        rows.append(label(match) + cells + setting)
    if sum(match.counts for match in matches) > 1:
        means = [cell for c in phases.values() for cell in ("", ratio(mean(speedups(matches, c))))]
        rows.append([MEAN, "", *means, *[""] * with_setting])
    header = ["Matrix", "n", *headings(phases), *["cuDSS's setting"] * with_setting]
    return table(header, rows) + failures(matches)


def inertia_of(run: Run | None, expected: str | None) -> str:
    if run is None or expected is None:
        return ""
    if math.isnan(run["positive"]):
        return "unknown"
    return "right" if f"{run.text['positive']},{run.text['negative']}" == expected else "**wrong**"


def accuracy(results: Results) -> str:
    expected = {run.name: run.text["inertia"] for run in results.runs("inertia")}
    rows = []
    for match in results.pivoted:
        ours, default, known = match.ours, match.cudss_default, expected.get(match.ours.name)
        rows.append(
            [
                ours.name,
                error(ours["backward_error"]) or ours.text["status"],
                *(figure(ours[count]) for count in ("refinement_steps", "delayed", "replans")),
                inertia_of(ours, known),
                error((default or NOTHING)["backward_error"]),
                inertia_of(default, known),
                error((match.cudss or NOTHING)["backward_error"]),
                figure(ours["factor_nnz"]),
                ratio(ours["factor_nnz"] / results.mumps_entries(match)),
            ]
        )
    header = ["Matrix", "Error", "Steps", "Delayed", "Re-plans", "Inertia"]
    header += ["cuDSS's error, by default", "Its inertia", "Its error, as timed"]
    return table([*header, "Factor entries", "÷ MUMPS's"], rows)


def typical_ms(run: Run) -> float:
    return run["refactor_ms"] + run["inertia_ms"] + run["solve_ms"]


def sequences(results: Results) -> str:
    counts = ("wrong_inertias", "unknown_inertias", "failures")
    rows = []
    for match in results.matches("sequence-*"):
        ours, theirs = match.ours, match.cudss or NOTHING
        rows.append(
            [
                ours.name.removesuffix("_it0"),
                figure(ours["iterates"]),
                *compared(match, "sequence_ms", match.cudss),
                both(typical_ms(ours), typical_ms(theirs)),
                both(ours["analysis_ms"], theirs["analysis_ms"]),
                figure(ours["replans"]),
                *(both(ours[count], theirs[count]) for count in counts),
                f"{error(ours['backward_error'])} / {error(theirs['backward_error'])}",
                match.cudss.setting if match.cudss else "",
            ]
        )
    header = ["Sequence", "Iterates", "All of them, ms", "×", "A typical one, ms", "Analysis, ms"]
    header += ["Re-plans", "Wrong inertias", "Unknown", "Failures"]
    return table([*header, "Worst error", "cuDSS's setting"], rows)


def memory_ratio(match: Match) -> float:
    return match.ours["device_bytes"] / ((match.cudss or NOTHING)["device_bytes"] or math.nan)


def memory(results: Results) -> str:
    rows = []
    for match in (m for m in results.cholesky + results.pivoted if m.counts and m.cudss):
        ours, theirs = match.ours, match.cudss or NOTHING
        entries = both(ours["factor_nnz"] / 1e6, theirs["factor_nnz"] / 1e6)
        peaks = both(ours["device_bytes"] / 1e6, theirs["device_bytes"] / 1e6)
        share = memory_ratio(match)
        rows.append([*label(match), entries, peaks, ratio(share, share > 1)])
    return table(["Matrix", "n", "Factor entries, millions", "Peak, MB", "Ratio"], rows)


def bounds(run: Run, limit: Run, column: str) -> dict[str, float]:
    """The milliseconds that each of the machine's limits would allow, were it the only one."""
    is_complex = run.text["type"] == "c128"
    factor_bytes = run["factor_nnz"] * (16 if is_complex else 8)
    if column == "refactor_ms":
        flops, moved, chain_ns = run["flops"], factor_bytes, run["height"] * limit["pivot_ns"]
    else:  # a symmetric factor is read in each sweep, and each half of an LU in one
        moved = factor_bytes * (1 if run.text["kind"] == "general" else 2)
        flops, chain_ns = 0, 2 * run["height"] * limit["sweep_ns"]
    return {
        "DGEMM": flops / limit["gflops"] / 1e6,
        "bandwidth": moved / limit["gbytes_per_s"] / 1e6,
        "path": chain_ns / 1e6 + limit["launch_us"] / 1e3,
    }


def distance(run: Run, limit: Run, column: str) -> str:
    name, ms = max(bounds(run, limit, column).items(), key=lambda bound: bound[1])
    return "" if math.isnan(ms + run[column]) else f"{run[column] / ms:.1f} × {name}"


def predicted_beside_measured(predicted: float, measured: float) -> list[str]:
    """A GPU may be given no task, and so hold nothing."""
    quotient = predicted / measured if measured else math.inf if predicted else 1
    missed = abs(quotient - 1) > PEAK_TOLERANCE
    return [both(predicted / 1e6, measured / 1e6), ratio(quotient, missed)]


def peaks(results: Results) -> str:
    rows = []
    for run in results.runs("peaks"):
        gpus = [
            predicted_beside_measured(float(predicted), float(measured))
            for predicted, measured in zip(
                run.text["predicted_gpus"].split(), run.text["measured_gpus"].split()
            )
        ]
        rows.append(
            [run.name, run.text["kind"], run.text["gpus"], run.text["limit"]]
            + predicted_beside_measured(run["predicted_host"], run["measured_host"])
            + (gpus[0] if gpus else ["", ""])
            + [", ".join(quotient for _, quotient in gpus[1:])]
        )
    header = ["Matrix", "Kind", "GPUs", "Limit", "Host, MB", "Ratio", "Fullest GPU, MB", "Ratio"]
    return table([*header, "Ratios of the others"], rows, words=2)


def limits(results: Results) -> str:
    columns = ("gflops", "gbytes_per_s", "launch_us", "pivot_ns", "sweep_ns")
    places = {"GPU": "gpu", "Two cores": "two-cores", "All cores": "all-cores"}
    found = {place: results.limit(name) for place, name in places.items()}
    rows = [[place, *(figure(run[c]) for c in columns)] for place, run in found.items() if run.text]
    header = ["", "DGEMM, GFLOP/s", "Bandwidth, GB/s", "Launch and wait, µs", "A pivot, ns"]
    return table([*header, "A step of a sweep, ns"], rows)


def distances(results: Results) -> str:
    limit, rows = results.limit("gpu"), []
    for match in results.cholesky + results.pivoted + results.matches("complex"):
        ours = match.ours
        rate = figure(ours["flops"] / ours["refactor_ms"] / 1e6)
        cells = [distance(ours, limit, column) for column in HOT.values()]
        rows.append([ours.name, figure(ours["height"]), rate, *cells])
    return table(["Matrix", "Height", "GFLOP/s", *HOT], rows)


def on_cores(matches: Sequence[Match], limit: Run) -> str:
    rows = []
    for match in matches:
        cells = label(match)
        for column in HOT.values():
            peer = match.best_peer(column)
            cells += [*compared(match, column, peer), peer.text["solver"] if peer else ""]
            cells.append(distance(match.ours, limit, column))
        rows.append(cells)
    if rows:
        means = (ratio(mean(core_speedups(matches, column))) for column in HOT.values())
        rows.append([MEAN, "", *(cell for value in means for cell in ("", value, "", ""))])
    header = [heading for phase in HOT for heading in (f"{phase}, ms", "×", "Peer", "Distance")]
    return table(["Matrix", "n", *header], rows) + failures(matches)


def growth(results: Results) -> str:
    rows = []
    for run in results.runs("growth"):
        entries = run["factor_nnz"]
        plan_ms = run["factor_ms"] - run["refactor_ms"]
        costs = [1e6 * run["read_ms"] / run["nnz"], 1e6 * run["analysis_ms"] / entries]
        costs += [1e6 * plan_ms / entries, run["host_bytes"] / entries]
        rows.append([run.name, *map(figure, [run["n"], entries, run["analysis_ms"], *costs])])
    header = ["Matrix", "n", "Factor entries", "Analysis, ms", "Reading, ns a nonzero"]
    return table([*header, "Analysis, ns", "First factorization's extra, ns", "Host bytes"], rows)


def device_choices(results: Results) -> list[tuple[Run, list[float]]]:
    """For each matrix, the µs of a refactorization and a solve on cpu, cuda and auto."""
    runs = zip(*(results.runs(f"device-{device}") for device in ("cpu", "cuda", "auto")))
    return [(row[0], [1e3 * (run["refactor_ms"] + run["solve_ms"]) for run in row]) for row in runs]


def devices(results: Results) -> str:
    rows = []
    for run, (cpu, cuda, auto) in device_choices(results):
        share = auto / min(cpu, cuda)
        rows.append(
            [run.name, *map(figure, (run["n"], cpu, cuda, auto)), ratio(share, share > 1.2)]
        )
    return table(["Matrix", "n", "`cpu`, µs", "`cuda`, µs", "`auto`, µs", "÷ the better"], rows)
