#!/usr/bin/env bash
# Makes the online CIFAR records of docs/results.md. A stopped run resumes.
set -euo pipefail
here=$(dirname "$0")
out=${1:?name a folder for the results}
dendsom run online-cifar100 --method online-replay --out "$out"
dendsom run online-cifar10 --method online-replay --out "$out"
dendsom run "$here/cifar10-sources.toml" --out "$out"
dendsom run "$here/cifar10-scr.toml" --out "$out"
