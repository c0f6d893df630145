# The runtime, graphs and the vector operators.

public_headers += \
	include/orrery/array.h \
	include/orrery/context.h \
	include/orrery/control.h \
	include/orrery/custom.h \
	include/orrery/graph.h \
	include/orrery/matrix.h \
	include/orrery/options.h \
	include/orrery/solver.h \
	include/orrery/status.h \
	include/orrery/vector.h

library_sources += \
	src/codelets/arguments.c src/codelets/arguments.h \
	src/codelets/axpy.c \
	src/codelets/copy.c \
	src/codelets/custom.c \
	src/codelets/dot.c \
	src/codelets/fill.c \
	src/codelets/table.c \
	src/codelets/vector.c src/codelets/vector.h \
	src/graph/access.c src/graph/access.h \
	src/graph/address_map.c src/graph/address_map.h \
	src/graph/bind.c \
	src/graph/budget.c src/graph/budget.h \
	src/graph/codelet.c src/graph/codelet.h \
	src/graph/control.c src/graph/control.h \
	src/graph/cost.c src/graph/cost.h \
	src/graph/crew.c src/graph/crew.h \
	src/graph/cut.c \
	src/graph/execute.c src/graph/execute.h \
	src/graph/external.c src/graph/external.h \
	src/graph/flight.c src/graph/flight.h \
	src/graph/footprint.c src/graph/footprint.h \
	src/graph/frontier.c src/graph/frontier.h \
	src/graph/fuse.c \
	src/graph/graph.h \
	src/graph/hazards.c src/graph/hazards.h \
	src/graph/in_place.c src/graph/in_place.h \
	src/graph/lanes.c src/graph/lanes.h \
	src/graph/live.c src/graph/live.h \
	src/graph/load.h \
	src/graph/lower.c \
	src/graph/memo.c src/graph/memo.h \
	src/graph/names.c \
	src/graph/op.h \
	src/graph/pager.c src/graph/pager.h \
	src/graph/period.c src/graph/period.h \
	src/graph/priority.c src/graph/priority.h \
	src/graph/program.c src/graph/program.h \
	src/graph/reblock.c \
	src/graph/record.c src/graph/record.h \
	src/graph/recover.c \
	src/graph/rehearse.c \
	src/graph/report.c \
	src/graph/run.c \
	src/graph/schedule.c src/graph/schedule.h \
	src/graph/sequencer.c src/graph/sequencer.h \
	src/graph/stations.c \
	src/graph/submit.c src/graph/submit.h \
	src/graph/temporaries.c \
	src/graph/uses.c \
	src/kernels/cpu/each_scalar.h \
	src/kernels/cpu/vector.c src/kernels/cpu/vector.inc \
	src/kernels/control.h \
	src/kernels/launch.h \
	src/kernels/least.h \
	src/kernels/vector.h \
	src/runtime/account.c src/runtime/account.h \
	src/runtime/alloc.c src/runtime/alloc.h \
	src/runtime/array.c src/runtime/array.h \
	src/runtime/block.c src/runtime/block.h \
	src/runtime/buffer.c src/runtime/buffer.h \
	src/runtime/bus.c src/runtime/bus.h \
	src/runtime/bus_folder.c src/runtime/bus_folder.h \
	src/runtime/context.c src/runtime/context.h \
	src/runtime/gpu.h \
	src/runtime/host_memory.c src/runtime/host_memory.h \
	src/runtime/pinned.c src/runtime/pinned.h \
	src/runtime/layout.c src/runtime/layout.h \
	src/runtime/library.c src/runtime/library.h \
	src/runtime/machine.h \
	src/runtime/memory.c src/runtime/memory.h \
	src/runtime/options.c src/runtime/options.h \
	src/runtime/policy.c src/runtime/policy.h \
	src/runtime/runtime.c src/runtime/runtime.h \
	src/runtime/disk.c src/runtime/disk.h \
	src/runtime/start.c src/runtime/start.h \
	src/runtime/status.c src/runtime/status.h \
	src/runtime/thread.c src/runtime/thread.h \
	src/runtime/topology.c src/runtime/topology.h

cuda_sources += \
	src/graph/cuda/capture.c \
	src/graph/cuda/direct.c \
	src/graph/cuda/edges.c src/graph/cuda/edges.h \
	src/graph/cuda/replay.c src/graph/cuda/replay.h \
	src/graph/cuda/task.c \
	src/graph/cuda/versions.c \
	src/kernels/cuda/control.cu \
	src/kernels/cuda/launch.c src/kernels/cuda/launch.cuh \
	src/kernels/cuda/scalar.cuh \
	src/kernels/cuda/vector.cu \
	src/kernels/cuda/zero.cu \
	src/runtime/gpu.c

if !HAVE_CUDA
library_sources += src/runtime/no_gpu.c src/graph/no_cuda.c
endif

test_support_sources += tests/trial.c tests/trial.h tests/values.c tests/values.h
test_support_sources += tests/mock.c tests/mock.h tests/mock_kernel.h
test_support_sources += tests/random_graphs.c tests/random_graphs.h
check_PROGRAMS += \
	tests/test_array \
	tests/test_control \
	tests/test_crew \
	tests/test_custom \
	tests/test_graph \
	tests/test_hazards \
	tests/test_in_place tests/test_live \
	tests/test_lowering \
	tests/test_paging \
	tests/test_random_graphs \
	tests/test_reblock \
	tests/test_resume \
	tests/test_runtime \
	tests/test_starpu_settings \
	tests/test_vector
tests_test_starpu_settings_LDFLAGS = -export-dynamic
script_tests += tests/test_layers.sh tests/test_one_worker.sh tests/test_split_gpu.sh
EXTRA_DIST += tests/test_layers.py

if HAVE_CUDA
test_support_sources += tests/mock_kernel.cu
check_PROGRAMS += tests/test_replay tests/test_short_host tests/test_workspace
check_LTLIBRARIES += tests/split_gpu.la
tests_split_gpu_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
tests_split_gpu_la_LIBADD = $(CUDA_LIBS)
endif

# What the benchmarks of operators share.
noinst_LTLIBRARIES += bench/libmeasure.la
bench_libmeasure_la_SOURCES = bench/measure.c bench/measure.h
noinst_PROGRAMS += bench/chain
bench_chain_LDADD = bench/libmeasure.la libinternal.la
