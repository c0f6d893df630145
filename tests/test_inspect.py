"""What orrery inspect predicts and draws."""

import csv
import os
import re
import sys
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from command import (
    ORRERY,
    SHARED,
    SOURCE,
    TRIDIAGONAL,
    Skip,
    coordinate,
    main,
    need_shared,
    objects,
    run,
)

SVG = "{http://www.w3.org/2000/svg}"


def within(predicted, measured, fraction=0.15):
    return abs(predicted - measured) <= fraction * measured


def test_fill_and_flops_of_a_dense_matrix():
    n = 60
    entries = [(i, j, n if i == j else 0.5) for i in range(1, n + 1) for j in range(1, i + 1)]
    (found,) = objects("inspect", coordinate("a", entries, shape=(n, n)))
    assert found["kind"] == "spd" and found["factor_nnz"] == n * (n + 1) // 2, found
    assert within(found["flops"], n**3 / 3, 0.1), found


def compare_peaks(name, *options, fraction=0.15):
    """Returns what the run reports."""
    (found,) = objects("inspect", name, *options)
    (solved,) = objects("solve", name, "--repeat", 1, *options)
    predicted = [found["host_bytes"], *found["gpu_peak_bytes"]]
    measured = [solved["host_peak_bytes"], *sorted(solved["gpu_peak_bytes"], reverse=True)]
    print("#", Path(name).name, *options, "predicted", predicted, "measured", measured)
    assert found["factor_nnz"] == solved["factor_nnz"] and len(predicted) == len(measured)
    assert all(within(*pair, fraction) for pair in zip(predicted, measured))
    assert all(peak <= 1.05 * found["device_bytes"] for peak in measured[1:]), found
    return solved


def compare_peaks_of_each_kind(name, device):
    for kind in ("spd", "symmetric", "general"):
        compare_peaks(name, "--device", device, "--kind", kind)


def compare_peaks_of_runs_that_stop(device):
    """Each solve stops to make room for refinement, which outdates the graphs before it."""
    need_shared()
    for name in ("indefinite/cvxqp3_l_kkt", "unsymmetric/bayer10"):
        solved = compare_peaks(SHARED / f"matrices/{name}.mtx.gz", "--device", device)
        assert solved["refinement_steps"] > 0, solved


def grid_entries(side, diagonal):
    """The lower triangle of a grid's Laplacian, with the diagonal(degree) that is given."""
    entries = []
    for at in range(1, side * side + 1):
        y, x = divmod(at - 1, side)
        entries.append((at, at, diagonal(sum(0 < k < side - 1 for k in (x, y)) + 2)))
        entries += [(at, at - 1, -1)] * (x > 0) + [(at, at - side, -1)] * (y > 0)
    return entries


def grid(name, diagonal, side=100):
    return coordinate(name, grid_entries(side, diagonal), shape=(side * side,) * 2)


def compare_peaks_that_follow_from_values(*options, fraction):
    """One pattern: the last pivot of the second cancels, and the third is indefinite."""
    plain, refined, replanned = (
        compare_peaks(grid(name, diagonal), "--kind", kind, *options, fraction=fraction)
        for name, diagonal, kind in [
            ("plain", lambda degree: degree + 1, "spd"),
            ("singular", lambda degree: degree, "spd"),
            ("indefinite", lambda _: 3.9, "auto"),
        ]
    )
    assert not within(plain["host_peak_bytes"], refined["host_peak_bytes"], fraction), refined
    assert replanned["kind"] == "symmetric", replanned


def test_the_peak_on_the_host_follows_the_values():
    compare_peaks_that_follow_from_values("--device=cpu", "--set=cpu_workers=1", fraction=0.05)


def test_the_peaks_beside_a_gpu_follow_the_values():
    if objects("info")[0]["cuda_workers"] != 1:
        raise Skip("it needs exactly one GPU")
    compare_peaks_that_follow_from_values("--device=cuda", fraction=0.15)


def test_it_says_whether_it_rehearsed():
    indefinite = grid("indefinite", lambda _: 3.9, side=20)
    for arguments, rehearsed, kind in [
        ([indefinite], True, "symmetric"),
        ([indefinite, "--gpus", 4], True, "symmetric"),
        ([indefinite, "--kind", "spd"], False, "spd"),
        (["laplace3d:42"], False, "spd"),
    ]:
        (found,) = objects("inspect", *arguments)
        assert (found["rehearsed"], found["kind"]) == (rehearsed, kind), found
        assert ("the analysis alone" in run("inspect", *arguments).stdout) != rehearsed


def test_the_peak_on_the_host():
    compare_peaks_of_each_kind("laplace3d:24", "cpu")
    compare_peaks("laplace2d:200", "--device", "cpu", "--set", "cpu_workers=1", fraction=0.01)
    (found,) = objects("inspect", "laplace2d:9", "--device", "cpu")
    assert (found["gpus"], found["gpu_peak_bytes"], found["device_bytes"]) == (0, [], None), found


def test_the_peak_on_the_host_of_runs_that_stop():
    compare_peaks_of_runs_that_stop("cpu")


def test_the_peak_on_the_host_of_a_paged_run():
    options = ("laplace3d:30", "--device", "cpu", "--set", "cpu_workers=1")
    (resident,) = objects("inspect", *options)
    limit = ("--memory-limit", resident["factor_bytes"] + resident["host_bytes"] // 2)
    tight = ("--memory-limit", resident["host_bytes"] * 2 // 3, "--scratch", ".")
    for bound in (limit, tight):
        assert objects("inspect", *options, *bound)[0]["paged"] and not resident["paged"]
        compare_peaks(*options, *bound)


def test_what_overflows_a_gpu_is_on_the_host():
    (resident,) = objects("inspect", "laplace3d:40", "--gpus", 1)
    limit = resident["factor_bytes"] // 2
    (paged,) = objects("inspect", "laplace3d:40", "--gpus", 1, "--memory-limit", limit)
    assert paged["paged"] and paged["gpu_peak_bytes"] == [limit], paged
    assert within(paged["host_bytes"], resident["host_bytes"] + resident["factor_bytes"]), paged


def test_the_peaks_on_the_gpus_that_are_here():
    if objects("info")[0]["cuda_workers"] == 0:
        raise Skip("there is no GPU")
    compare_peaks_of_each_kind("laplace3d:50", "cuda")


def test_the_peaks_on_several_gpus_do_not_creep():
    if objects("info")[0]["cuda_workers"] < 2:
        raise Skip("it needs two GPUs")
    few, many = (
        objects("solve", "laplace3d:50", "--device", "cuda", "--repeat", runs)[0]["gpu_peak_bytes"]
        for runs in (1, 4 if os.environ.get("ORRERY_BRIEF") else 30)
    )
    assert min(few) > 0 and all(within(*pair, 0.01) for pair in zip(few, many)), (few, many)


def test_the_peaks_of_a_factorization_on_dummies():
    """They compute nothing, so the solve is refused. They have the speeds of an H100."""
    dummy = ORRERY.parent / "tests/.libs/dummy_gpu.so"
    if not dummy.exists() or objects("info")[0]["cuda_workers"] > 0:
        raise Skip("it needs a CUDA build and no GPU")
    options = ("laplace3d:50", "--kind", "spd", "--device", "cuda")
    for gpus in (2, 4):
        predicted = objects("inspect", *options, "--gpus", gpus)[0]["gpu_peak_bytes"]
        with mock.patch.dict(os.environ, LD_PRELOAD=str(dummy), ORRERY_DUMMY_GPUS=str(gpus)):
            measured = objects("solve", *options, expect=None)[0]["gpu_peak_bytes"]
        pairs = list(zip(predicted, sorted(measured, reverse=True)))
        assert len(pairs) == gpus and all(within(*pair) for pair in pairs), pairs


def test_the_peak_on_a_gpu_of_runs_that_stop():
    if objects("info")[0]["cuda_workers"] != 1:
        raise Skip("it needs exactly one GPU")
    compare_peaks_of_runs_that_stop("cuda")


def test_a_peak_owes_nothing_to_the_matrix_before():
    for options in (("--device", "cpu"), ("--gpus", 1)):
        (alone,) = objects("inspect", "laplace2d:20", *options)
        _, second = objects("inspect", "laplace2d:100", "laplace2d:20", *options)
        assert second["host_bytes"] == alone["host_bytes"], (alone, second)


def test_the_peak_on_a_gpu_that_is_not_here():
    with open(SOURCE / "bench/results/cholesky.tsv", encoding="utf-8") as file:
        rows = csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t")
        measured = {
            row["matrix"]: row for row in rows if (row["solver"], row["type"]) == ("orrery", "f64")
        }
    for name in ("laplace2d:300", "laplace3d:40"):
        (found,) = objects("inspect", name, "--gpus", 1)
        # The benchmark leaves out the lower triangle's values, b and x.
        arrays = 8 * ((found["nnz"] + found["rows"]) // 2 + 2 * found["rows"])
        assert within(found["device_bytes"] - arrays, float(measured[name]["device_bytes"])), found
        assert found["gpu_peak_bytes"] == [found["device_bytes"]], found


def test_the_peaks_of_several_gpus():
    large, small = objects("inspect", "laplace3d:50", "laplace2d:10", "--gpus", 4)
    peaks = large["gpu_peak_bytes"]
    assert len(peaks) == 4 and peaks == sorted(peaks, reverse=True), large
    assert sum(peaks) > large["device_bytes"] > peaks[0] and peaks[3] > 0, large
    assert large["device_bytes"] > large["factor_bytes"] >= 8 * large["factor_nnz"], large
    assert small["gpu_peak_bytes"][0] > small["factor_bytes"], small
    assert small["gpu_peak_bytes"][3] < small["factor_bytes"], small
    assert "at most" in run("inspect", "laplace2d:10", "--gpus", 32).stdout
    assert "0 to 32" in run("inspect", "laplace2d:10", "--gpus", 33, expect=2).stderr


def test_one_gpu_takes_the_tree_whole_if_that_fits():
    def inspect(*options):
        return objects("inspect", "laplace3d:50", "--gpus", 1, *options)[0]["device_bytes"]

    whole = inspect()
    assert inspect("--memory-limit", int(1.7 * whole)) == whole
    assert inspect("--memory-limit", int(1.25 * whole)) > whole  # it is cut, and so can be paged


def test_it_says_why_there_is_no_prediction():
    for arguments, words in [
        ([coordinate("wide", [(1, 3, 2)], "real general", (2, 3))], "not square"),
        ([coordinate("lower", TRIDIAGONAL, "real general"), "--kind", "spd"], "symmetric"),
        (["laplace2d:3", "--no-analysis"], "--no-analysis"),
    ]:
        (found,) = objects("inspect", *arguments)
        assert words in found["no_prediction"] and found["factor_nnz"] is None, found
        assert words in run("inspect", *arguments, "--tree", "t.svg", expect=2).stderr
    assert not Path("t.svg").exists()
    assert "one matrix" in run("inspect", "a", "b", "--pattern", "p.svg", expect=2).stderr


def dots(panel):
    runs = re.findall(r"M(\d+) (\d+)h(\d+)", "".join(p.get("d") for p in panel.iter(SVG + "path")))
    return {(int(row), int(left) + k) for left, row, length in runs for k in range(int(length))}


def test_the_pattern_before_and_after_ordering():
    n, name = 9, "<b>&.mtx"
    arrow = [(i, 1, 1) for i in range(2, n + 1)] + [(i, i, 20) for i in range(1, n + 1)]
    run("inspect", coordinate(name, arrow, shape=(n, n)), "--pattern", "p.svg")
    picture = ElementTree.parse("p.svg").getroot()
    assert picture.find(SVG + "text").text == name

    def arrow_at(hub):
        return {at for i in range(n) for at in ((i, i), (i, hub), (hub, i))}

    given, ordered = map(dots, picture.findall(SVG + "g"))
    assert given == arrow_at(0)
    assert ordered in (arrow_at(n - 1), arrow_at(n - 2))


def test_the_tree_of_a_grid_has_a_line_of_it_on_top():
    run("inspect", "laplace2d:100", "--set", "ordering=nd", "--tree", "t.svg")
    boxes = list(ElementTree.parse("t.svg").getroot().find(SVG + "g"))
    top = min(boxes, key=lambda box: float(box.get("y")))
    assert float(top.get("width")) == max(float(box.get("width")) for box in boxes)
    # It may share its front with the separator of one half.
    assert 70 <= int(top.find(SVG + "title").text) <= 200


if __name__ == "__main__":
    sys.exit(main(globals()))
