#!/usr/bin/env bash
# The runs behind leaderboard/: about twelve hours of one core, and resumable. It needs plugins/rivals
# installed. Arguments go to each command, as in: --data-dir DIR --jobs 2.
set -euo pipefail
here=$(dirname "$0") options=("$@")
run() { dendsom run "$here/$1.toml" "${@:2}" --out results/leaderboard "${options[@]}"; }

run rivals --method randumb
run rivals --method pec --dataset mnist --dataset fashion-mnist
run permuted --method randumb --set features=4000
run rotated --method randumb --set features=4000
run papers --method dgr --method dgr-distill --scenario class
run papers-shuffled --method lwf --scenario domain
for suite in split-mnist permuted rotated split-fashion split-cifar split-cifar-slow pec-cifar papers papers-shuffled; do
    run $suite
done
