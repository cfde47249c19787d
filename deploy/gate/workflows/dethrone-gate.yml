# Scores a pull request's entry against the reigning champion. docs/gate.md explains it.
#
# GitHub takes this file, the scripts and the settings from the default branch. The pull request is never checked out.
name: dethrone gate

on:
  workflow_run:
    workflows: [dethrone entry]
    types: [completed]

permissions: {}

concurrency:
  group: dethrone-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}
  cancel-in-progress: true

env:
  SOURCE: ${{ vars.DETHRONE_GIT }}
  COMMIT: ${{ vars.DETHRONE_COMMIT }}

jobs:
  # This job runs an entry's code, in dethrone's sandbox. It can only read.
  score:
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      actions: read
      contents: read
      pull-requests: read
    outputs:
      result: ${{ steps.score.outputs.result }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: inspect
        run: python3 .github/dethrone/gate.py inspect >>"$GITHUB_OUTPUT"
        env:
          GH_TOKEN: ${{ github.token }}
      # Install here whatever your entries or your evaluator need.
      - if: steps.inspect.outputs.kind == 'code'
        run: cargo install --locked --git "$SOURCE" --rev "$COMMIT" dethrone
      - id: score
        if: steps.inspect.outputs.kind == 'code'
        run: python3 .github/dethrone/gate.py score >>"$GITHUB_OUTPUT"

  # This job can write, and runs no entry's code. A kit is data, so it scores one itself.
  report:
    needs: score
    if: ${{ !cancelled() && github.event.workflow_run.event == 'pull_request' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      actions: read
      # Only merging a kit needs this. Without `merge_kits`, make it `read`.
      contents: write
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: inspect
        run: python3 .github/dethrone/gate.py inspect >>"$GITHUB_OUTPUT"
        env:
          GH_TOKEN: ${{ github.token }}
      - if: steps.inspect.outputs.kind == 'kit'
        run: cargo install --locked --git "$SOURCE" --rev "$COMMIT" dethrone
      - if: steps.inspect.outputs.kind == 'kit'
        run: python3 .github/dethrone/gate.py score
      - if: ${{ !cancelled() }}
        run: python3 .github/dethrone/gate.py report
        env:
          GH_TOKEN: ${{ github.token }}
          CODE_RESULT: ${{ needs.score.outputs.result }}
