#!/usr/bin/env bash
# The tests of several GPUs, on one card shown as two. It runs in the build folder.
set -u
preload=$PWD/tests/.libs/split_gpu.so
cases=(
    "test_solver forced_parts_on_all_workers every_front_a_part"
    "test_random_graphs on_gpus"
    "test_resume"
    "test_paging two_full_gpus_exchange_blocks"
    "test_cuda_faults an_array_cut_anew"
    "test_control"
    "test_inspect.sh the_peaks_on_the_gpus_that_are_here the_peaks_on_several_gpus_do_not_creep"
    "test_custom an_operator_can_be_pinned"
)

if [ ! -f "$preload" ] || ! "$ORRERY" info --json | grep -q '"cuda_workers": *1[,}]'; then
    echo "1..0 # SKIP it needs exactly one GPU"
    exit
fi

echo "1..$((${#cases[@]} + 1))"
export LD_PRELOAD=$preload
[ -n "${ORRERY_BRIEF-}" ] || export ORRERY_SEEDS=2
"$ORRERY" info --json | grep -q '"cuda_workers": *2[,}]' || printf 'not '
echo "ok 1 - the card is shown as two"
for i in "${!cases[@]}"; do
    read -ra words <<<"${cases[i]}"
    program=tests/${words[0]}
    [[ $program != *.sh ]] || program=${srcdir:?}/$program
    if ! output=$("$program" "${words[@]:1}" 2>&1); then
        printf '# %s\nnot ' "${output//$'\n'/$'\n'# }"
    fi
    echo "ok $((i + 2)) - ${cases[i]}"
done
