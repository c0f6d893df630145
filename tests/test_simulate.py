"""The simulator, against times that are worked out by hand."""

import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path

from command import ORRERY, SOURCE, Skip, main, objects, run

SIMULATOR = ORRERY.parent / "orrery-simulate"
GB = 10**9
FREE = {"cpu_task_us": 0, "gpu_task_us": 0, "submit_us": 0, "bus_latency_us": 0}


def platform(like="h100x1", **fields):
    described = {"format": "orrery-platform", "version": 1, "like": like, **FREE, **fields}
    Path("platform.json").write_text(json.dumps(described))
    return "platform.json"


def step(cpu=0, cuda=0, **fields):
    where = "any" if cpu and cuda else "cuda" if cuda else "cpu"
    measured = {kind: seconds for kind, seconds in (("cpu", cpu), ("cuda", cuda)) if seconds}
    return {"operator": "work", "where": where, "measured": measured, "apart": True, **fields}


def record(steps, buffers=(), cores=1, gpus=0):
    steps = [{"segment": i, **step} for i, step in enumerate(steps)]
    machine = {"description": "", "cpu_workers": cores, "cuda_workers": gpus, "cores": cores}
    machine |= {"ranks": 1, "memory_limit": -1, "gpu_flops": 1e13, "gpu_bandwidth": 1e12}
    segments = [{"reason": ""}] * (1 + max((step["segment"] for step in steps), default=-1))
    graph = {"name": "graph", "runs": 1, "machine": machine, "buffers": list(buffers)}
    graph |= {"steps": steps, "segments": segments}
    whole = {"format": "orrery-recording", "version": 1, "graphs": [graph]}
    Path("recording.json").write_text(json.dumps(whole))


def attempt(*arguments, expect):
    if not SIMULATOR.exists():
        raise Skip("this build has no SimGrid")
    return run(*arguments, program=SIMULATOR, expect=expect)


def simulate(where, *options):
    done = attempt("recording.json", "--platform", where, *options, expect=0)
    outcome = json.loads(done.stdout)
    assert outcome["simulated"] is True and done.stderr == "", done
    return outcome


def refusal(*arguments, expect):
    done = attempt(*arguments, expect=expect)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done
    return done.stderr


def near(value, truth):
    assert math.isclose(value, truth, rel_tol=2e-3), (value, truth)


def events(category):
    return [
        e
        for e in json.loads(Path("trace.json").read_text())["traceEvents"]
        if e.get("cat") == category
    ]


def test_a_chain_takes_its_tasks_and_their_overheads():
    record([step(cpu=1e-3, after=[i - 1] if i else []) for i in range(10)])
    outcome = simulate(platform("cores16", cpu_task_us=100, submit_us=50))
    near(outcome["makespan"], 50e-6 + 10 * 1.1e-3)
    near(outcome["critical_path"], 10e-3)
    near(outcome["area"], 10e-3 / 16)


def test_independent_tasks_share_the_workers_or_wait_for_the_caller():
    record([step(cpu=1e-3)] * 12)
    near(simulate(platform("cores16", cores=4))["makespan"], 3e-3)
    near(simulate(platform("cores16", cores=5))["makespan"], 3e-3)
    near(simulate(platform("cores16", submit_us=2000))["makespan"], 25e-3)


def test_the_critical_path_has_priority():
    def timed(seconds, **fields):
        return step(cpu=seconds, modelled={"cpu": seconds}, **fields)

    record([timed(1)] + [timed(1, after=[0])] * 7 + [timed(6, after=[7])])
    where = platform("cores16", cores=2)
    near(simulate(where, "--policy", "prio")["critical_path"], 8)
    assert simulate(where, "--policy", "prio")["makespan"] < 9.01
    assert simulate(where, "--policy", "eager")["makespan"] > 9.99


def test_the_area_bound_shares_work_among_unlike_workers():
    record([step(cpu=4, cuda=1)] * 10)
    outcome = simulate(platform(cores=4))
    near(outcome["area"], 5)
    assert 5 <= outcome["makespan"] <= 8.01
    near(simulate(platform(cores=4), "--device", "cuda")["makespan"], 10)
    near(simulate(platform(cores=4), "--device", "cpu")["makespan"], 12)


def test_data_is_uploaded_once_but_the_callers_goes_home():
    for wrapped, later in ((False, 1), (True, 1.2)):
        buffers = [{"bytes": GB, "home": "host", "wrapped": wrapped}]
        record([step(cuda=1, accesses=[[0, 0, GB, "rw"]])], buffers)
        outcome = simulate(platform(bus_gb_per_s=10), "--trace", "trace.json")
        near(outcome["makespans"][0], max(1.1, later))
        near(outcome["makespan"], later)
        assert outcome["bytes_moved"] == 2 * GB * wrapped
        assert outcome["peak_bytes"] == {"host": GB, "gpus": [GB]}
        first = events("transfer")[0]
        assert (first["args"]["from"], first["args"]["to"]) == ("host", "GPU 0")
        near(first["dur"], 1e5)


def test_gpus_exchange_over_their_links_at_once():
    made = [step(cuda=1, gpu=g, accesses=[[g, 0, GB, "w"]]) for g in range(4)]
    used = [step(cuda=1, gpu=(g + 1) % 4, accesses=[[g, 0, GB, "r"]], after=[g]) for g in range(4)]
    record(made + used, [{"bytes": GB, "home": "none"}] * 4)
    near(simulate(platform("h100x4", peer_gb_per_s=2))["makespan"], 2.5)
    near(simulate(platform("h100x4-pcie", bus_gb_per_s=1))["makespan"], 3)
    near(simulate(platform("h100x4-pcie", bus_gb_per_s=1, host_gb_per_s=2))["makespan"], 4)


def test_our_policy_sends_a_result_ahead_unless_the_run_is_paged():
    made = step(cuda=1, gpu=0, accesses=[[0, 0, GB, "w"]])
    used = step(cuda=1, gpu=1, accesses=[[0, 0, GB, "rw"]], after=[0, 1])
    record([made, step(cuda=2, gpu=1), used], [{"bytes": GB, "home": "none"}] * 3)
    for policy, gpu_gb, seconds in (("orrery", 8, 3), ("dmdas", 8, 3.5), ("orrery", 2.5, 3.5)):
        outcome = simulate(platform("h100x2", peer_gb_per_s=2, gpu_gb=gpu_gb), "--policy", policy)
        near(outcome["makespan"], seconds)
        assert outcome["bytes_moved"] == GB and outcome["paged"] == (gpu_gb < 3), outcome


def test_a_plug_in_may_send_every_result_everywhere():
    Path("lavish.c").write_text("""#include <orrery/policy.h>
        static orr_policy_job *held;
        static int push(void *state, orr_policy_job *job) { held = job; return ORR_ANY_WORKER; }
        static orr_policy_job *pop(void *state, int worker) {
            orr_policy_job *job = worker == 0 ? held : 0;
            if (job) held = 0;
            return job;
        }
        static uint32_t send(void *state, const orr_policy_job *job, uint32_t i) { return ~0u; }
        const orr_policy_plugin orrery_policy = {
            ORR_POLICY_VERSION, "lavish", .push = push, .pop = pop, .send = send};""")
    run("-shared", "-fPIC", f"-I{SOURCE}/include", "lavish.c", "-o", "lavish.so", program="cc")
    steps = [step(cuda=1, accesses=[[0, 0, GB, "w"]]), step(cuda=1, after=[0])]
    steps += [step(cuda=1, accesses=[[0, 0, GB, "rw"]], after=[1]), step(cuda=1, after=[2])]
    record(steps, [{"bytes": GB, "home": "none"}])
    outcome = simulate(platform("h100x4"), "--policy", "./lavish.so")
    near(outcome["makespan"], 4)
    assert outcome["bytes_moved"] == 6 * GB and outcome["peak_bytes"]["host"] == 0, outcome


def test_only_the_part_that_is_used_moves():
    steps = [step(cuda=1, gpu=g, accesses=[[0, g * GB, GB, "r"]]) for g in range(2)]
    record(steps, [{"bytes": 5 * GB, "home": "host"}])
    outcome = simulate("h100x2", "--runs", 1)
    assert outcome["bytes_moved"] == 2 * GB and outcome["peak_bytes"]["gpus"] == [GB, GB]


def test_what_does_not_fit_is_paged_or_refused():
    steps = [step(cuda=0.01, accesses=[[i, 0, GB, "w"]]) for i in range(8)]
    record(steps, [{"bytes": GB, "home": "none"}] * 8)
    assert not simulate(platform(gpu_gb=8))["paged"]
    outcome = simulate(platform(gpu_gb=3.5), "--runs", 1)
    assert outcome["paged"] and outcome["peak_bytes"]["gpus"] == [3 * GB]
    assert outcome["bytes_moved"] >= 5 * GB
    arguments = ("recording.json", "--platform")
    assert "bytes on a GPU" in refusal(*arguments, platform(gpu_gb=0.9), expect=1)
    assert "host memory" in refusal(*arguments, platform(gpu_gb=3.5, host_gb=2), expect=1)
    record(steps, [{"bytes": GB, "home": "none", "temporary": True}] * 8)
    assert simulate(platform(gpu_gb=3.5))["bytes_moved"] == 0


def test_two_full_gpus_take_turns_to_exchange_blocks():
    made = [step(cuda=1, gpu=g, accesses=[[g, 0, GB, "w"]]) for g in range(2)]
    used = [step(cuda=1, gpu=1 - g, accesses=[[g, 0, GB, "r"]], after=[0, 1]) for g in range(2)]
    record(made + used, [{"bytes": GB, "home": "none"}] * 2)
    outcome = simulate(platform("h100x2", gpu_gb=1.5), "--runs", 1)
    assert outcome["paged"] and outcome["peak_bytes"]["gpus"] == [GB, GB], outcome
    assert 3 < outcome["makespan"] < 3.2, outcome


def test_a_recording_is_cut_again_for_other_workers():
    one = {"apart": False, "capturable": True, "segment": 0, "modelled": {"cuda": 0.1}}
    record([step(cuda=0.1, after=[i - 4] if i >= 4 else [], **one) for i in range(12)], gpus=1)
    for where, options, tasks, seconds in (
        ("h100x1", [], 1, 1.2),
        ("h100x1", ["--eager"], 12, 1.2),
        ("h100x4", [], 4, 0.3),
    ):
        outcome = simulate(where, *options)
        assert outcome["tasks"] == tasks and outcome["recut"] == (where == "h100x4"), outcome
        near(outcome["makespan"], seconds)


def test_stations_hold_unless_a_policy_is_named():
    record([step(cuda=1, station=1)] * 2, gpus=2)
    where = platform("h100x2")
    near(simulate(where)["makespan"], 2)
    near(simulate(where, "--policy", "dmdas")["makespan"], 1)
    near(simulate(platform("h100x4"))["makespan"], 1)
    record([step(cuda=1, station=2)], gpus=2)
    assert "stationed on GPU 2" in refusal("recording.json", "--platform", "h100x2", expect=1)


def test_a_solver_has_stations_unless_a_policy_is_named():
    attempt("--help", expect=0)
    for policy, wanted in (("auto", {0, 1, 2, 3}), ("dmdas", {None})):
        arguments = ("h100x4", "laplace3d:40", "recording.json", "device=cuda", f"policy={policy}")
        run(*arguments, program=ORRERY.parent / "bench/record")
        (graph,) = json.loads(Path("recording.json").read_text())["graphs"]
        assert {step.get("station") for step in graph["steps"]} == wanted, policy
        assert not any("gpu" in step for step in graph["steps"])


def test_the_judge_gives_the_rivals_the_cut_that_a_user_gets():
    attempt("--help", expect=0)
    options = ("--simulate=h100x4", "--policies=dmdas,orrery")
    ms = {one["policy"]: one["makespan_ms"] for one in objects("compare", "laplace3d:50", *options)}
    Path("list.txt").write_text("laplace3d:50\n")
    judge = (SOURCE / "bench/policies/judge.py", "list.txt", "--build", ORRERY.parent)
    table = run(*judge, "--rivals=dmdas", program=sys.executable).stdout
    assert f"| {ms['dmdas'] / ms['orrery']:.3f} | `dmdas` |" in table, (ms, table)


def test_the_model_follows_the_platform():
    record([step(cpu=7, flops=2e9, bytes=1e9)])
    near(simulate("cores16")["makespan"], 7)
    near(simulate(platform("cores16", core_gflops=1), "--costs", "model")["makespan"], 2)
    near(simulate(platform("cores16", core_gb_per_s=0.25), "--costs", "model")["makespan"], 4)


def test_errors_mislead_the_policy_alone():
    record([step(cpu=2, cuda=1)] * 30)
    where = platform(cores=2)
    near(simulate(where, "--device", "cuda", "--error", 2)["makespan"], 30)
    times = [simulate(where, "--error", 2, "--seed", seed)["makespan"] for seed in (1, 1, 2, 3, 4)]
    assert times[0] == times[1] and len(set(times)) > 1
    assert max(times) > simulate(where)["makespan"] + 1


def random_graph():
    draw, steps = random.Random(1), []
    for i in range(60):
        after = sorted(draw.sample(range(i), min(i, draw.randrange(3))))
        accesses = [[j, 0, 10**6, "r"] for j in after] + [[i, 0, 10**6, "w"]]
        cpu, cuda = draw.choice([(1e-3, 0), (0, 1e-3), (4e-3, 1e-3), (1e-3, 2e-3)])
        steps.append(step(cpu, cuda, after=after, accesses=accesses))
    record(steps, [{"bytes": 10**6, "home": "none"}] * len(steps))
    return steps


def check_schedule(policy, steps):
    outcome = simulate(
        platform("h100x2", cores=2), "--policy", policy, "--runs", 2, "--trace", "trace.json"
    )
    about = json.loads(Path("trace.json").read_text())["otherData"]
    assert about["simulated"] is True and about["machine"].startswith("simulated")
    assert outcome["makespan"] >= max(outcome["critical_path"], outcome["area"]), policy
    tasks = [task for task in events("task") if task["args"]["run"] == 1]
    by_step = {task["args"]["steps"][0]: task for task in tasks}
    assert len(tasks) == len(by_step) == len(steps)
    for i, task in by_step.items():
        near(task["dur"], 1e6 * steps[i]["measured"][about["workers"][task["tid"] - 1]["kind"]])
        earlier = [by_step[j] for j in steps[i]["after"]]
        earlier += [t for t in tasks if t["tid"] == task["tid"] and t["ts"] < task["ts"]]
        assert all(t["ts"] + t["dur"] <= task["ts"] + 0.01 for t in earlier), (policy, task)


def test_every_policy_makes_a_valid_schedule():
    steps = random_graph()
    for policy in objects("info")[0]["policies"]:
        check_schedule(policy, steps)


def test_policies_that_draw_lots_get_their_workers_asking():
    record([step(cuda=1e-3, after=[i - 50] if i >= 50 else []) for i in range(150)])
    for policy in objects("info")[0]["policies"]:
        if "random" in policy:
            options = ("--device", "cuda", "--policy", policy, "--trace", "trace.json")
            assert simulate("h100x4", *options)["makespan"] < 0.15
    assert len(json.loads(Path("trace.json").read_text())["otherData"]["workers"]) == 4


def test_a_plug_in_runs_unchanged():
    check_schedule(ORRERY.parent / "examples/.libs/policy.so", random_graph())


def test_a_policy_that_loses_a_task_is_reported():
    Path("lazy.c").write_text("""#include <orrery/policy.h>
        static int push(void *state, orr_policy_job *job) { return ORR_ANY_WORKER; }
        static orr_policy_job *pop(void *state, int worker) { return 0; }
        const orr_policy_plugin orrery_policy = {
            ORR_POLICY_VERSION, "lazy", .push = push, .pop = pop};""")
    run("-shared", "-fPIC", f"-I{SOURCE}/include", "lazy.c", "-o", "lazy.so", program="cc")
    record([step(cpu=1)])
    arguments = ("recording.json", "--platform", "h100x1", "--policy", "./lazy.so")
    assert "hangs" in refusal(*arguments, expect=1)


def test_a_version_1_platform_is_read():
    record([step(cuda=1, accesses=[[0, 0, 5 * GB, "r"]])], [{"bytes": 5 * GB, "home": "host"}])
    outcome = simulate(SOURCE / "tests/data/platform-v1.json")
    assert outcome["platform"] == "two small cards" and len(outcome["peak_bytes"]["gpus"]) == 2
    near(outcome["makespans"][0], 1.2)


def test_an_empty_graph_takes_no_time():
    record([])
    assert simulate("h100x1")["makespan"] == 0


def test_bad_input_is_named():
    record([step(cuda=1, gpu=1)])
    for arguments, status, words in (
        ([], 2, "--platform"),
        (["--platform"], 2, "needs a value"),
        (["--platform", "h100x3"], 2, "h100x8-pcie"),
        (["--platform", "h100x2", "--runs", "0"], 2, "--runs"),
        (["--platform", "h100x2", "--costs", "guess"], 2, "recorded|model"),
        (["--platform", "h100x2", "--policy", "best"], 2, "dmdas"),
        (["--platform", "h100x2", "--trace", "absent/trace.json"], 1, "absent/trace.json"),
        (["--platform", "h100x1"], 1, "pinned to GPU 1"),
        (["--platform", "cores16"], 1, "needs a GPU"),
    ):
        assert words in refusal("recording.json", *arguments, expect=status), arguments
    for fields in ({"gpus": 9}, {"gpus": 1.5}, {"gpu_bg": 1}, {"version": 2}, {"like": "a100"}):
        message = refusal("recording.json", "--platform", platform(**fields), expect=1)
        assert next(iter(fields)) in message, message
    assert "platform.json" in refusal(platform(), "--platform", "h100x1", expect=1)


def test_settings_of_real_runs_are_ignored_and_nothing_is_left():
    record([step(cpu=1)] * 16)
    attempt("--help", expect=0)
    os.mkdir("home")
    environment = {"STARPU_NCPU": "1", "STARPU_DISABLE_KERNELS": "1"}
    environment |= dict.fromkeys(("HOME", "TMPDIR"), os.path.abspath("home"))
    command = [SIMULATOR, "recording.json", "--platform", "cores16"]
    near(json.loads(subprocess.check_output(command, env=environment))["makespan"], 1)
    assert os.listdir("home") == []


def test_a_factorization_is_planned_for_absent_gpus():
    attempt("--help", expect=0)
    times = []
    for where in ("h100x1", "h100x4"):
        run(where, "cholesky:64:16", "recording.json", program=ORRERY.parent / "bench/record")
        outcome = simulate(where, "--eager", "--device", "cuda")
        assert not outcome["recut"] and outcome["tasks"] >= 20
        times.append(outcome["makespan"])
    assert times[1] < times[0]


if __name__ == "__main__":
    sys.exit(main(globals()))
