name: layerbench
description: Holds a C++ HTTP server to its budgets, and compares a pull request with its base.

inputs:
  working-directory:
    description: The folder that has layerbench.toml.
    default: .
  gate:
    description: Whether to run layerbench gate.
    default: 'true'
  compare:
    description: Whether to run layerbench compare on base and head. With report, its verdict is shown and fails nothing.
    default: 'true'
  drift:
    description: Whether also to compare head with the latest release tag. That is shown, and fails nothing.
    default: 'true'
  gate-options:
    description: More options for gate, quoted as in a shell.
    default: ''
  compare-options:
    description: More options for compare, quoted as in a shell. Without --profile or --path, every profile is compared.
    default: ''
  comment:
    description: Whether to keep one comment on the pull request up to date. It needs pull-requests write permission.
    default: 'false'
  token:
    description: The token for that comment.
    default: ${{ github.token }}
  artifact-name:
    description: Of the uploaded reports. Each use in one workflow run needs its own, and then has its own comment.
    default: layerbench

outputs:
  reports:
    description: The folder that has the results as JSON, HTML and Markdown.
    value: ${{ steps.names.outputs.reports }}

runs:
  using: composite
  steps:
    - id: names
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install" names >>"$GITHUB_OUTPUT"'

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.names.outputs.prefix }}
        key: ${{ steps.names.outputs.key }}

    - shell: bash
      env:
        PREFIX: ${{ steps.names.outputs.prefix }}
        RELEASE_URL: ${{ github.action_ref && format('{0}/{1}/releases/download/{2}', github.server_url, github.action_repository, github.action_ref) }}
      run: '"$GITHUB_ACTION_PATH/action/install" into "$PREFIX"'

    # Saved now, because a cache that is saved at the end of the job is not saved when the gate fails.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.names.outputs.prefix }}
        key: ${{ steps.names.outputs.key }}

    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PREFIX: ${{ steps.names.outputs.prefix }}
        REPORTS: ${{ steps.names.outputs.reports }}
        GATE: ${{ inputs.gate }}
        COMPARE: ${{ inputs.compare }}
        DRIFT: ${{ inputs.drift }}
        GATE_OPTIONS: ${{ inputs.gate-options }}
        COMPARE_OPTIONS: ${{ inputs.compare-options }}
      run: PATH="$PREFIX/bin:$PATH" "$GITHUB_ACTION_PATH/action/measure" "$REPORTS"

    - if: ${{ !cancelled() && steps.names.outputs.uploads == 'true' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.names.outputs.reports }}
        if-no-files-found: ignore
        overwrite: true

    - if: ${{ !cancelled() && steps.names.outputs.uploads == 'false' }}
      shell: bash
      run: echo "::notice::layerbench cannot upload its reports to this server. Its output, reports, names their folder."

    # A step of its own, to keep the token out of the environment of the build and the server.
    - if: ${{ !cancelled() && inputs.comment == 'true' }}
      shell: bash
      env:
        REPORTS: ${{ steps.names.outputs.reports }}
        NAME: ${{ inputs.artifact-name }}
        TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/action/comment" "$REPORTS/summary.md" "$NAME"'
