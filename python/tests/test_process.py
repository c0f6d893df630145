"""Signals, exit and fork, each in an interpreter of its own."""

from pathlib import Path

import pytest

ENDLESS = """
import os, signal, threading, numpy as np, orrery
context = orrery.Context(device="cpu", cpu_workers=1)
going, count = np.array(0, "int32"), np.zeros(1)
body, g = orrery.Graph(context), orrery.Graph(context)
body.add(count, 1, count)
g.while_loop(going, body, 2**62)
g.run(3)
going[...] = 1

def interrupt_once(begun):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    def watch():
        while not begun():
            pass
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=watch, daemon=True).start()
"""


def test_ctrl_c_ends_a_run_and_the_graph_runs_again(python):
    program = """
interrupt_once(lambda: count[0] > 100)
try:
    g.run()
except KeyboardInterrupt:
    g.wait()
    going[...] = 0
    g.run()
    print("ran again")
"""
    assert python(ENDLESS + program).stdout == "ran again\n"


def test_ctrl_c_ends_the_program(python):
    ended = python(ENDLESS + "interrupt_once(lambda: count[0] > 100)\ng.run()", status=-2)
    assert ended.stderr.endswith("KeyboardInterrupt\n")


def test_ctrl_c_ends_a_factorization(python):
    program = """
a, busy, freed = 2 * np.eye(300) + 1, threading.Event(), threading.Event()
solver, g = orrery.Solver(a, context=context), orrery.Graph(context)
g.call(lambda: busy.set() or freed.wait())  # holds the only worker, so the factorization waits
g.submit()
busy.wait()
interrupt_once(lambda: any(t.name == "orrery" for t in threading.enumerate()))
try:
    solver.factor(a)
except KeyboardInterrupt:
    freed.set()
    print(np.allclose(a @ solver.factor(2 * a).solve(np.full(300, 2.0)), 1))
"""
    assert python(ENDLESS + program).stdout == "True\n"


@pytest.mark.parametrize("more", ["body.gemm(*np.ones((2, 300, 300)))", "body.call(os.getpid)"])
def test_exit_with_a_run_in_flight(python, more):
    program = f"""
{more}
g = orrery.Graph(context)
g.repeat(body, 2**62)
g.submit()
while not g.done() and count[0] < 3:
    pass
print("leaving")
raise SystemExit(5)
"""
    ended = python(ENDLESS + program, status=5)
    assert (ended.stdout, ended.stderr) == ("leaving\n", "")


@pytest.mark.parametrize("leave", ["os._exit(0)", "raise SystemExit"])
def test_a_forked_child_is_told_and_the_parent_goes_on(python, leave):
    if "SystemExit" in leave and "libsanitizer-collection" in Path("/proc/self/maps").read_text():
        pytest.skip("compute-sanitizer crashes when a forked child runs its exit handlers")
    program = f"""
if os.fork() == 0:
    try:
        orrery.spsolve([[2.0]], [1.0])
    except orrery.StateError as error:
        print("spawn" in str(error), flush=True)
    {leave}
else:
    print(os.wait()[1], orrery.spsolve([[2.0]], [1.0]))
"""
    assert python(ENDLESS + program).stdout == "True\n0 [0.5]\n"
