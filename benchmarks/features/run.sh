#!/usr/bin/env bash
# Makes the records of docs/features.md. A stopped run resumes.
# DATA holds the folders banking77, clinc150, pacs and flowers102. Further flags are passed on.
set -euo pipefail
data=${1:?name the folder of the data} out=${2:?name a folder for the results}
suite=("$(dirname "$0")/closed-form.toml" --out "$out" "${@:3}")
text=(--features sentence-transformers/all-MiniLM-L6-v2 --label-column category --scenario class)
images=(--features timm/resnet18.a1_in1k)
dendsom run "${suite[@]}" "${text[@]}" --dataset "$data/banking77" --tasks 7
dendsom run "${suite[@]}" "${text[@]}" --dataset "$data/clinc150"
dendsom run "${suite[@]}" "${images[@]}" --dataset "$data/pacs" --protocol domains
dendsom run "${suite[@]}" "${images[@]}" --dataset "$data/flowers102" --scenario class
dendsom run "${suite[@]}" "${images[@]}" --dataset cifar100 --scenario class --class-order 1993
