#!/usr/bin/env bash
# The runs behind docs/thesis: about 25 minutes of one core, and resumable. It takes the data folder.
set -euo pipefail
data=$(realpath "${1:?name the data folder}")
cd "$(dirname "$0")/../.."
for suite in joint split-mnist split-cifar sizes schedule; do
    dendsom run "benchmarks/thesis/$suite.toml" --data-dir "$data" --out results/thesis
done
python -m benchmarks.thesis.reconstruction results/thesis --data-dir "$data"
cp -r results/thesis/records results/thesis/visual-test.png docs/thesis/
python -m benchmarks.thesis.page
