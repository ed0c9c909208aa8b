#!/usr/bin/env bash
# The runs behind docs/pooled-som.md: about four hours of one core, and resumable. It needs
# plugins/rivals installed. Arguments go to each command, as in: --data-dir DIR --jobs 2.
set -euo pipefail
here=$(dirname "$0") options=("$@")
run() { dendsom run --scenario class --out results/pooled "$@" "${options[@]}"; }
mnist=(--dataset mnist) fashion=(--dataset fashion-mnist) cifar=(--dataset cifar10-jpeg)
grey=("${mnist[@]}" "${fashion[@]}") all=("${mnist[@]}" "${fashion[@]}" "${cifar[@]}")

run --method pooled-som "${all[@]}" --scored-on validation
run --method pooled-som "${all[@]}" --scored-on validation --preset small
run --method pooled-som "${all[@]}" --seeds 5
run --method pooled-som "${all[@]}" --seeds 5 --preset small
run --method pooled-som "${fashion[@]}" "${cifar[@]}" --seeds 5 --preset mnist

run --method pooled-som "${mnist[@]}" --class-order shuffled --seeds 2
run --method pooled-som "${mnist[@]}" --class-order shuffled --seeds 2 --tasks 10
run --method pooled-som "${fashion[@]}" "${cifar[@]}" --class-order shuffled --tasks 10

ablate() { run --plugin "$here/ablations.py" --preset small "${all[@]}" "$@"; }
ablate --method random-patches --seeds 3
ablate --method no-whitening --method hit-matrix
run --method pooled-som "${mnist[@]}" --preset small --protocol permuted --tasks 1 --seeds 3

# RanDumb's and GDumb's final models owe nothing to the tasks, so `joint` spares the earlier ones.
run --method randumb "${mnist[@]}"
run --method randumb "${fashion[@]}" "${cifar[@]}" --protocol joint
for method in "replay" "gdumb --protocol joint"; do
    run "$here/rehearsal.toml" --tune --method $method "${grey[@]}" --set memory=3200
    run "$here/rehearsal.toml" --tune --method $method "${cifar[@]}" --set memory=820
done

# With more memory, they keep the rates and batches that won above.
large() { run --set network=conv --set learning_rate=0.001 "$@"; }
large --method replay "${grey[@]}" --set memory=60000 --set batch_size=16
large --method replay "${cifar[@]}" --set memory=29000 --set batch_size=64
large --method gdumb --protocol joint "${grey[@]}" --set memory=60000 --set batch_size=32 --set epochs=4
large --method gdumb --protocol joint "${cifar[@]}" --set memory=29000 --set batch_size=32 --set epochs=8

run --method randumb "${all[@]}" --protocol joint --tune --scored-on validation --set features=2000
