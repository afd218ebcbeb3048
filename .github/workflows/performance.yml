name: performance

on: pull_request

permissions:
  contents: read

jobs:
  gate-and-compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Check the counts against their budgets
        run: make gate
      # Both sides run in this one job: two runners differ by more than most changes do.
      - name: Time base against head
        if: ${{ !cancelled() }}
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: >-
          build/bin/layerbench compare --git "$BASE..HEAD"
          --build 'cmake --preset release -G Ninja && cmake --build build --target layerbench-server'
          --server 'build/bin/layerbench-server app --port {port}'
          --profile plaintext --profile post-order
