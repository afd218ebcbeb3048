# Copy to .github/workflows/, and put the owner of your copy of layerbench in place of OWNER.
name: layerbench

on:
  pull_request:
  merge_group:
  push:
    branches: [main] # Pull requests can use only the caches of their own branch and of this one.

permissions:
  contents: read
  pull-requests: write # Only for the comment.

jobs:
  performance:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      # Install what your own build needs here.
      - uses: OWNER/layerbench@main
        with:
          comment: true
