name: faultloc
description: After a failed test step, names the faulty line in annotations and in the job's summary
inputs:
  command:
    description: The test command. By default, that of faultloc.toml or the project's own
    default: ""
  options:
    description: More options for `faultloc run`, such as `--budget 2m`
    default: ""
  working-directory:
    description: Where the tests are run
    default: .
outputs:
  html:
    description: The path of the HTML report
    value: ${{ steps.locate.outputs.html }}
  sarif:
    description: The path of the SARIF report
    value: ${{ steps.locate.outputs.sarif }}
runs:
  using: composite
  steps:
    - name: Install faultloc
      shell: bash
      run: |
        if ! command -v faultloc >/dev/null; then
          # In the user's checkout, rustup and cargo would take that project's toolchain and configuration.
          cd "$GITHUB_ACTION_PATH"
          unset RUSTUP_TOOLCHAIN
          cargo install --locked --path crates/faultloc --root "$RUNNER_TEMP/faultloc-install"
          echo "$RUNNER_TEMP/faultloc-install/bin" >>"$GITHUB_PATH"
        fi
    - name: Locate the fault
      id: locate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FAULTLOC_COMMAND: ${{ inputs.command }}
        FAULTLOC_OPTIONS: ${{ inputs.options }}
      run: '"$GITHUB_ACTION_PATH/scripts/action"'
