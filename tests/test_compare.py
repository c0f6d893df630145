"""orrery compare, as a user runs it."""

import csv
import io
import json
import math
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

from command import ORRERY, SOURCE, Skip, coordinate, main, objects, run

HERE = ["--device", "cpu", "--set", "cpu_workers=2"]


def plug_in(name):
    built = ORRERY.parent / "tests/.libs/unruly_policy.so"
    if not built.exists():
        raise Skip("this build makes no shared objects")
    shutil.copy(built, f"{name}.so")
    return f"./{name}.so"


def need_simulator():
    if not (ORRERY.parent / "orrery-simulate").exists():
        raise Skip("this build has no simulator")


def compare(*arguments, expect=0):
    return {row["policy"]: row for row in objects("compare", *arguments, expect=expect)}


def check_estimate(row, count):
    samples = sorted(row["samples_ms"])

    def confidence(k):
        return sum(math.comb(count, below) for below in range(k + 1, count - k)) / 2**count

    k = max([0] + [k for k in range(count // 2) if confidence(k) >= 0.95])
    assert len(samples) == count
    assert math.isclose(row["makespan_ms"], statistics.median(samples))
    assert row["interval_ms"] == [samples[k], samples[-1 - k]]
    assert math.isclose(row["confidence"], confidence(k))


def check_ties(rows):
    for name, row in rows.items():
        (low, high), median = row["interval_ms"], row["makespan_ms"]
        assert set(row["tied_with"]) == {
            other
            for other, that in rows.items()
            if other != name
            and (
                max(low, that["interval_ms"][0]) <= min(high, that["interval_ms"][1])
                or abs(median - that["makespan_ms"]) <= 0.01 * min(median, that["makespan_ms"])
            )
        }
        leader = sorted(rows, key=lambda other: rows[other]["makespan_ms"])[row["rank"] - 1]
        assert leader == name or leader in row["tied_with"]


def test_measures_each_policy_with_and_without_replay():
    alone = plug_in("alone")
    rows = compare("chain:4:2:500", "--policies", f"dmdas,{alone}", "--repeat", 4, *HERE)
    assert set(rows) == {"dmdas", alone}
    for mode in [rows, {name: row["no_replay"] for name, row in rows.items()}]:
        check_ties(mode)
        assert len({(row["tasks"], row["lower_bound_ms"]) for row in mode.values()}) == 1
        for row in mode.values():
            check_estimate(row, 4)
            # Eight tasks, none of which can end in under 0.5 ms, in chains of two.
            assert row["critical_path_ms"] >= 1 and row["area_ms"] >= 2
            assert row["lower_bound_ms"] == max(row["critical_path_ms"], row["area_ms"])
            assert row["transferred_bytes"] == 0 and row["scheduling_ms"] > 0
        first, second = (worker["use"] for worker in mode[alone]["workers"])
        assert 0 < first <= 1 and second == 0 and mode[alone]["makespan_ms"] >= 4
    assert rows["dmdas"]["no_replay"]["tasks"] == 8 > rows["dmdas"]["tasks"]
    assert all(row["verified"] and not row["simulated"] for row in rows.values())


def test_few_repetitions_decide_nothing():
    arguments = ["compare", "pi", "--policies", "eager,dmda", "--repeat", 1, "--no-replay", *HERE]
    table = run(*arguments).stdout
    assert table.count(" 1= ") == 2 and "All are tied" in table and "Replay on" not in table


def test_all_are_told_the_same_costs():
    policies = f"{plug_in('tells-a')},{plug_in('tells-b')}"
    arguments = ["cholesky:96:32", "--policies", policies, "--repeat", 2, "--no-replay", *HERE]
    done = run("compare", *arguments, "--cost-error", "0,1", "--json")
    assert [json.loads(line)["cost_error"] for line in done.stdout.splitlines()] == [0, 0, 1, 1]
    lines = [line.split() for line in done.stderr.splitlines() if line.startswith("told")]
    told = list({words[1]: words[2:] for words in lines}.values())
    assert len(told) == 8 and told[:4] == [told[0]] * 4
    assert told[0] != told[4] == told[5] != told[6] == told[7]
    assert len({tuple(task.split(":")[0] for task in tasks) for tasks in told}) == 1


def test_a_policy_that_fails_costs_only_its_own_result():
    Path("empty.so").touch()
    bad = {plug_in("crashes"): "crashed", plug_in("exits"): "crashed", "./empty.so": None}
    arguments = ["chain:2:2:200", "--repeat", 1, "--no-replay", *HERE]
    rows = compare(*arguments, "--policies", ",".join([*bad, "eager"]), expect=3)
    assert list(rows)[0] == "eager" and rows["eager"]["verified"] and rows["eager"]["rank"] == 1
    for name, status in bad.items():
        row = rows[name]
        assert row["status"] != "ok" and status in (None, row["status"]) and row["message"]
        assert row["makespan_ms"] is None and row["rank"] is None and not row["verified"]
    assert "signal 6" in rows["./crashes.so"]["message"]


def test_a_policy_that_hangs_is_ended():
    arguments = ["--policy", plug_in("hangs"), "--timeout", 0.5, *HERE]
    rows = objects("compare", "chain:2:2:200", "chain:2:3:200", *arguments, expect=3)
    assert [row["status"] for row in rows] == ["timed_out"] * 2


def test_a_signal_leaves_nothing_behind():
    os.mkdir("scratch")
    for number in [signal.SIGINT, signal.SIGTERM]:
        sign = Path("hanging")
        process = subprocess.Popen(
            [ORRERY, "compare", "pi", "--policy", plug_in("hangs"), "--report", "r.html", *HERE],
            env={**os.environ, "TMPDIR": "scratch"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while not (sign.exists() and sign.read_text()):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
        assert process.wait(30) == -number
        assert not Path("/proc", sign.read_text()).exists()
        sign.unlink()
        assert sorted(os.listdir()) == ["hangs.so", "scratch"] and not os.listdir("scratch")


def test_takes_matrices_and_recordings_and_reports_bad_ones():
    run("run", "tree:4:4:50", "--repeat", 1, "--record", "tree.json.gz", *HERE)
    wide = coordinate("wide.mtx", [(1, 1, 1), (2, 3, 1)], "real general", (2, 3))
    Path("torn.json").write_text('{"format": "orrery-recording", ')
    indefinite = coordinate("indefinite.mtx", [(1, 1, 1), (2, 1, 3), (2, 2, 1), (3, 3, 1)])
    general = coordinate("general.mtx", [(1, 2, 1), (2, 3, 3), (3, 1, 2)], "real general")
    good = ["laplace2d:12", indefinite, general, "tree.json.gz", "cg"]
    arguments = [wide, "absent.mtx", "torn.json", *good, "--policy", "prio", "--repeat", 1]
    rows = objects("compare", *arguments, *HERE, expect=2)
    assert [row["workload"] for row in rows if row["verified"]] == good
    assert all(row["message"] and row["makespan_ms"] is None for row in rows[:3])


def test_refuses_before_any_work():
    coordinate("a.mtx", [(1, 1, 1)], shape=(1, 1))
    for arguments, cause in [
        (["pi", "--policies", "eager,nonesuch"], "nonesuch"),
        (["pi", "--policies", "eager,,prio"], "empty"),
        (["pi", "--policies", "eager,eager"], "twice"),
        (["pi", "--policies", "eager", "--policy", "prio"], "not both"),
        (["pi", "--policies", "eager,auto"], "name a policy"),
        (["pi", "nonesuch"], "no such workload"),
        (["cholesky", "--sizes", "64,x"], "cholesky:x"),
        (["-"], "only once"),
        (["pi", "--cost-error", "0,nan"], "--cost-error"),
        (["pi", "--seed", "1.5"], "--seed"),
        (["pi", "--timeout", "0"], "--timeout"),
        (["pi", "--repeat", "1001"], "--repeat"),
        (["pi", "--graph", "0"], "recordings"),
        (["pi", "--costs", "model"], "--simulate"),
        (["pi", "--simulate", "h100x3"], "h100x4"),
        (["pi", "--csv", "--json"], "not both"),
        (["pi", "--report", "absent/r.html"], "absent/r.html"),
        (["pi", "--report", "."], "directory"),
        (["a.mtx", "--report", "./a.mtx"], "replace"),
    ]:
        done = run("compare", *arguments, expect=2)
        assert cause in done.stderr and not done.stdout, (arguments, done.stderr)


def test_csv_holds_any_name():
    name = plug_in('a "b"\nc')
    arguments = ["chain", "--sizes", "2:1,2:2", "--policy", name, "--repeat", 2, "--csv", *HERE]
    rows = list(csv.DictReader(io.StringIO(run("compare", *arguments).stdout, newline="")))
    assert [(row["workload"], row["policy"], row["replay"]) for row in rows] == [
        (f"chain:2:{steps}", name, replay) for steps in (1, 2) for replay in ("true", "false")
    ]
    for row in rows:
        samples = [float(sample) for sample in row["samples_ms"].split()]
        assert len(samples) == 2 and math.isclose(float(row["makespan_ms"]), sum(samples) / 2)


def test_simulation_ranks_by_known_times():
    need_simulator()
    alone = plug_in("alone")
    arguments = ["chain:8:4:1000", "--policies", f"dmdas,{plug_in('crashes')},{alone}"]
    rows = compare(*arguments, "--simulate", "h100x4", "--device", "cuda", expect=3)
    assert rows.pop("./crashes.so")["status"] == "crashed"
    assert all(row["simulated"] and not row["verified"] for row in rows.values())
    assert (rows["dmdas"]["rank"], rows[alone]["rank"]) == (1, 2)
    check_ties(rows)
    # 32 tasks of about 1 ms, on four GPUs and on one.
    bound = rows["dmdas"]["lower_bound_ms"]
    assert 7 < bound < 9 and bound <= rows["dmdas"]["makespan_ms"] < 1.1 * bound
    assert 4 * bound <= rows[alone]["makespan_ms"] < 4.4 * bound
    assert [round(worker["use"], 1) for worker in rows[alone]["workers"][:4]] == [1, 0, 0, 0]


def test_simulates_the_factorization_of_every_kind():
    need_simulator()
    n = 200
    lower = [(i, j, 1 / i) for i in range(1, n + 1) for j in range(1, i)]
    diagonal = [(i, i, (-1) ** i * n) for i in range(1, n + 1)]
    upper = [(j, i, 2 * value) for i, j, value in lower]
    ldlt = coordinate("ldlt.mtx", lower + diagonal, shape=(n, n))
    lu = coordinate("lu.mtx", lower + diagonal + upper, "real general", (n, n))
    arguments = ["--simulate", "h100x1", "--device", "cpu", "--policy", "prio", "--no-replay"]
    for row in objects("compare", ldlt, lu, *arguments):
        # No core does a teraflop.
        assert row["makespan_ms"] >= row["lower_bound_ms"] > 1e3 * n**3 / 3 / 1e12


def test_a_simulated_sweep_follows_its_seed():
    need_simulator()

    def sweep(seed, platforms, rounds):
        arguments = ["stencil:6:4:100:1e6", "--policy", "dmda", "--no-replay", "--device", "cuda"]
        arguments += ["--simulate", platforms, "--cost-error", 1, "--repeat", rounds]
        return objects("compare", *arguments, "--seed", seed)

    [row] = sweep(5, "h100x2", 9)
    check_estimate(row, 9)
    assert len(set(row["samples_ms"])) > 4 and row["transferred_bytes"] >= 1e6
    one, two = sweep(7, "h100x1,h100x2", 2)
    assert one["platform"] == "h100x1" and one["transferred_bytes"] == 0
    assert two["samples_ms"] == row["samples_ms"][2:4]


def test_the_manual_names_every_key():
    manual = (SOURCE / "doc/command.md").read_text()
    [row] = objects("compare", "pi", "--policy", "eager", "--repeat", 1, "--no-replay", *HERE)
    assert not [key for key in row if f"`{key}`" not in manual]


if __name__ == "__main__":
    sys.exit(main(globals()))
