# Copy to .github/workflows/. It needs a layerbench.toml with server.command and server.build, a
# committed layerbench-budgets.toml, and a repository variable LAYERBENCH_URL to clone layerbench from.
name: layerbench

on: pull_request

jobs:
  performance:
    runs-on: ubuntu-24.04
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      LAYERBENCH_URL: ${{ vars.LAYERBENCH_URL }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Build layerbench
        run: |
          git clone --depth 1 "$LAYERBENCH_URL" "$RUNNER_TEMP/layerbench"
          make -C "$RUNNER_TEMP/layerbench"
          echo "$RUNNER_TEMP/layerbench/build/bin" >>"$GITHUB_PATH"
      - run: make # Your own build.
      - run: layerbench gate
      - run: layerbench compare --git "$BASE..HEAD"
