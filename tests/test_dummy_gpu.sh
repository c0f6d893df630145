#!/usr/bin/env bash
# The host's side of the GPU paths, on a machine with no GPU. It runs in the build folder.
set -u
source "${srcdir:?}/tests/tap.sh"
dummy=$PWD/tests/.libs/dummy_gpu.so

if [ ! -f "$dummy" ] || ! "$ORRERY" info --json | grep -q '"cuda_workers": *0[,}]'; then
    echo "1..0 # SKIP it needs a CUDA build and no GPU"
    exit
fi

# on_dummies COUNT PROGRAM [CASE...] fails if none of the cases runs.
on_dummies() {
    local output status
    output=$(LD_PRELOAD=$dummy ORRERY_DUMMY_GPUS=$1 "tests/$2" "${@:3}" 2>&1)
    status=$?
    echo "$output"
    [ "$status" = 0 ] && grep '^ok' <<< "$output" | grep -qv '# SKIP'
}

each_cuda_call_fails_in_turn() {
    on_dummies 1 test_cuda_faults
}

a_copy_between_blocks_fails() {
    on_dummies 2 test_cuda_faults an_array_cut_anew
}

blocks_are_evicted_while_an_array_is_cut_anew() {
    on_dummies 1 test_reblock
}

two_full_gpus_exchange_blocks() {
    on_dummies 2 test_paging two_full_gpus_exchange_blocks
}

blocks_pass_through_a_short_host() {
    on_dummies 1 test_short_host && on_dummies 2 test_short_host
}

a_capture_is_not_replayed_in_a_smaller_workspace() {
    on_dummies 1 test_workspace
}

each_host_allocation_fails_beside_a_gpu() {
    on_dummies 1 test_faults the_caller_has_its_memory_back_after_a_failure
}

every_policy_runs_on_gpus_and_cores() {
    on_dummies 2 test_policies sized_workloads_pass_under_every_policy
}

a_recording_has_the_times_of_direct_launches() {
    on_dummies 1 test_recording no_moment_of_a_gpu_counts_twice
}

check each_cuda_call_fails_in_turn
check a_copy_between_blocks_fails
check blocks_are_evicted_while_an_array_is_cut_anew
check two_full_gpus_exchange_blocks
check blocks_pass_through_a_short_host
check a_capture_is_not_replayed_in_a_smaller_workspace
check each_host_allocation_fails_beside_a_gpu
check every_policy_runs_on_gpus_and_cores
check a_recording_has_the_times_of_direct_launches
finish
