# An entry is a file that holds its skill: the percentage of scenes that it wins.
# hook.sh lets a test watch a call, or spoil it.
step=$1 result=$DETHRONE_OUT/result.json
skill=$(cat "$DETHRONE_ENTRY/skill" 2>/dev/null)
. ./hook.sh

if [ "$step" = prepare ]; then
  skipped= scene=null demo=${DETHRONE_DEMO_SEEDS%%,*} IFS=,
  for seed in $DETHRONE_SCENE_SEEDS; do
    if [ $((seed % 4)) != 0 ] && [ -z "$unsolvable" ]; then scene=$seed; break; fi
    skipped="$skipped${skipped:+,}{\"seed\": $seed, \"reason\": \"out of reach\"}"
  done
  echo "$demo" >"$DETHRONE_OUT/demonstration.mp4"
  echo "{\"scene_seed\": $scene, \"demo_seed\": $demo, \"skipped\": [$skipped]}" >"$result"
else
  read -r shown <"$DETHRONE_DEMO/demonstration.mp4"
  [ "$shown" = "$DETHRONE_DEMO_SEED" ] || exit 9
  echo "$DETHRONE_SCENE_SEED by $skill" >"$DETHRONE_OUT/play.mp4"
  success=false
  [ $((DETHRONE_SCENE_SEED % 101)) -lt "$skill" ] && success=true
  echo "{\"success\": $success, \"steps\": 7, \"media\": [\"play.mp4\"]}" >"$result"
fi
