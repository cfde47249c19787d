# Starts the gate for each pull request. A pull request can change this file, so nothing here is trusted.
name: dethrone entry

on:
  pull_request:

permissions: {}

jobs:
  announce:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - run: echo "The gate reports on this pull request as the status named dethrone."
