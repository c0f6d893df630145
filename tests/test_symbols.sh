#!/usr/bin/env bash
# The libraries offer what the headers declare and what they offered before, and nothing that could
# clash in a caller's program.
set -uo pipefail
export LC_ALL=C
source "${srcdir:?}/tests/tap.sh"

shared=.libs/liborrery.so
static=.libs/liborrery.a

declared() {
    find "$srcdir/include" -name '*.h' -exec cat {} + | tr '\n' ' ' |
        grep -o 'ORR_API [^;(#]*(' | grep -o 'orr_[a-z0-9_]*($' | tr -d '(' | sort -u
}

exports_are_the_declared_functions() {
    diff --old-line-format='only declared: %L' --new-line-format='only exported: %L' \
        --unchanged-line-format= <(declared) \
        <(nm -D --defined-only "$shared" | awk '{ print $3 }' | sort -u)
}

# Weak symbols are C++ templates, which the linker merges; 3orr is namespace orr, mangled.
static_symbols_have_the_prefix() {
    nm -g --defined-only "$static" | awk '
        NF == 3 { seen++ }
        NF == 3 && $2 !~ /[VWu]/ && $3 !~ /^(__odr_asan[._a-z]*)?orr_|^_Z.*3orr/ { print; foreign++ }
        END { exit foreign || !seen }'
}

needs_no_driver() {
    local needed
    needed=$(readelf -d "$shared") && ! grep -E 'libcuda\.so|libnvidia' <<< "$needed"
}

interface_is_as_recorded() {
    "$srcdir/tools/interface" "$shared"
}

# Each edit is made to a copy of the headers, and must be noticed.
changes_of_the_interface_are_noticed() (
    copy=$(mktemp -d)
    trap 'rm -rf "$copy"' EXIT
    mkdir -p "$copy/tools" "$copy/tests/data" && touch "$copy/tests/data/interface.txt"
    cp "$srcdir/tools/interface" "$copy/tools"
    cp -R --no-preserve=mode "$srcdir/include" "$copy"
    "$copy/tools/interface" --record "$shared" > /dev/null || exit
    while IFS='|' read -r header edit verdict; do
        sed "$edit" "$srcdir/include/orrery/$header" > "$copy/include/orrery/$header"
        if said=$("$copy/tools/interface" "$shared") || [[ $said != *"$verdict"* ]]; then
            echo "after $edit it says: $said" && exit 1
        fi
        cat "$srcdir/include/orrery/$header" > "$copy/include/orrery/$header"
    done <<< "status.h|s/ORR_EIO = 8/ORR_EIO = 80/|breaks programs
status.h|s/ORR_OK = 0,/& ORR_ENEW = 99,/|only additions
solver.h|s/orr_inertia(orr_solver .solver, int64_t/orr_inertia(orr_solver *solver, int/|breaks
policy.h|s/double latency, bandwidth/double bandwidth, latency/|breaks programs
context.h|s/int device, size_t bytes/long device, size_t bytes/|breaks programs
array.h|s/ORR_MAX_RANK 6/ORR_MAX_RANK 7/|breaks programs"
)

# A sample's name holds its format and version.
every_sample_is_opened_by_a_test() {
    local sample status=0
    for sample in "$srcdir"/tests/data/*-v[0-9]*; do
        grep -qsF "${sample##*/}" "$srcdir"/tests/*.{c,py,sh} ||
            { echo "no test opens $sample" && status=1; }
    done
    return $status
}

check exports_are_the_declared_functions "$shared"
check static_symbols_have_the_prefix "$static"
check needs_no_driver "$shared"
check interface_is_as_recorded "$shared" python3
check changes_of_the_interface_are_noticed "$shared" python3
check every_sample_is_opened_by_a_test
finish
