#!/usr/bin/env bash
# take-entry.sh HEAD_COMMIT FOLDER, run in a checkout of the base.
#
# If the head adds or changes exactly one entry, this copies its bytes into FOLDER and prints the
# two paths to duel. Any other change is not scored, and prints nothing.
set -euo pipefail
head=$1 folder=$2

git diff --raw --no-renames -z "HEAD...$head" >"$folder/changes"
mapfile -d '' changes <"$folder/changes"
[ "${#changes[@]}" = 2 ] || exit 0
read -r _ mode _ _ status <<<"${changes[0]}"
path=${changes[1]}
# Not a deletion, a link or a submodule.
[[ $status == [AM] && $mode == 100* ]] || exit 0

if [[ $path =~ ^contrib/strategies/[A-Za-z0-9_]+\.py$ ]]; then
  king=contrib/strategies/baseline.py challenger=$folder/strategy.py
elif [ "$path" = competition/kits/current/kit.yaml ]; then
  king=$path challenger=$folder/kit.yaml
else
  exit 0
fi

git cat-file blob "$head:$path" >"$challenger"
if [ ! -s "$challenger" ]; then
  echo "$path is empty" >&2
  exit 1
fi
echo "king=$king"
echo "challenger=$challenger"
