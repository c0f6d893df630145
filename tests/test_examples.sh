#!/usr/bin/env bash
# Runs each of $ORRERY_EXAMPLES. An example checks its own result, and exits with 77 to be skipped.
set -u

count=0
for example in $ORRERY_EXAMPLES; do
    output=$("./$example" 2>&1)
    status=$?
    count=$((count + 1))
    case $status in
    0) echo "ok $count - $example" ;;
    77) echo "ok $count - $example # SKIP ${output##*$'\n'}" ;;
    *) printf '%s\n' "not ok $count - $example: status $status" "# ${output//$'\n'/$'\n'# }" ;;
    esac
done
echo "1..$count"
