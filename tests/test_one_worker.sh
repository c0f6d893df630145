#!/usr/bin/env bash
# What a second core would hide: here nobody else serves a write to disk, or runs what is held back.
# It runs in the build folder.
set -u
source "${srcdir:?}/tests/tap.sh"
export STARPU_NCPU=1 STARPU_NCUDA=0

every_policy_spills_to_disk() {
    tests/test_paging random_graphs
}

an_external_operator_overlaps_other_work() {
    tests/test_custom an_external_operator_overlaps_other_work
}

check every_policy_spills_to_disk
check an_external_operator_overlaps_other_work
finish
