# Scores a pull request that changes exactly one strategy or the kit. It merges nothing.
#
# Put it in .github/workflows/, and take-entry.sh in .github/scripts/. Set the repository variables
# DETHRONE_GIT and DETHRONE_COMMIT to where dethrone's source is, and a commit of it.
name: rank gate

# The workflow, the script and the champion come from the base branch. The pull request is only data.
on:
  pull_request_target:
    paths:
      - contrib/strategies/*.py
      - competition/kits/current/kit.yaml

permissions:
  contents: read

concurrency:
  group: rank-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  score:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0
          persist-credentials: false

      - name: Take the one changed file
        id: entry
        env:
          # It can only read, and no later step has it.
          GH_TOKEN: ${{ github.token }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: |
          git -c credential.helper='!gh auth git-credential' fetch --no-tags origin "$HEAD_SHA"
          bash .github/scripts/take-entry.sh "$HEAD_SHA" "$RUNNER_TEMP" >>"$GITHUB_OUTPUT"

      - name: Install dethrone
        if: steps.entry.outputs.challenger
        env:
          SOURCE: ${{ vars.DETHRONE_GIT }}
          COMMIT: ${{ vars.DETHRONE_COMMIT }}
        run: cargo install --locked --git "$SOURCE" --rev "$COMMIT" dethrone

      # For your own collection, put `--corpus DIR` in place of `--held-back`, and add it to `check`.
      - name: Score it
        if: steps.entry.outputs.challenger
        env:
          KING: ${{ steps.entry.outputs.king }}
          CHALLENGER: ${{ steps.entry.outputs.challenger }}
        run: |
          dethrone check "$CHALLENGER" --lane rank --king "$KING" --no-run >screening.txt || { cat screening.txt; exit 1; }
          # Indented, so that what it quotes of the entry stays text.
          { printf '## Screening\n\n'; sed 's/^/    /' screening.txt; echo; } >>"$GITHUB_STEP_SUMMARY"
          dethrone duel "$KING" "$CHALLENGER" --lane rank --held-back --scorecard scorecard.md --json >duel.json
          echo "Base commit: $(git rev-parse HEAD)" >>scorecard.md
          cat scorecard.md >>"$GITHUB_STEP_SUMMARY"
          jq --exit-status '.outcome == "dethroned"' duel.json
