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
      - uses: ./
        with:
          gate-options: --budgets profiles/budgets/layers.toml --max-time 15s
          compare-options: >-
            --build 'cmake --preset release -G Ninja && cmake --build build --target layerbench-server'
            --server 'build/bin/layerbench-server app --port {port}'
            --profile plaintext --profile post-order
