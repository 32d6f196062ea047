name: upgrade-harness
description: Judge a pull request's database migrations against its base, and keep one comment with the verdict.

inputs:
  args:
    description: More flags for `upgrade-harness check`. Quotes group words, and nothing is expanded.
    default: ""
  working-directory:
    description: The project's folder.
    default: "."
  title:
    description: What is checked, where a pull request has several checks. Each title has a comment of its own.
    default: ""
  token:
    description: The token to comment with. If it is empty, only the job summary is written.
    default: ${{ github.token }}
  program:
    description: An upgrade-harness that is already installed. By default, the action installs its own.
    default: ""

outputs:
  report:
    description: The folder with the reports.
    value: ${{ steps.check.outputs.report }}

# Inputs reach the shell only as variables, so that none is read as code.
runs:
  using: composite
  steps:
    - id: python
      if: ${{ !inputs.program }}
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false # the project keeps its own Python

    - id: install
      if: ${{ !inputs.program }}
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/upgrade-harness"
        "$RUNNER_TEMP/upgrade-harness/bin/python" -I -m pip install --quiet "${GITHUB_ACTION_PATH}[all]"
        echo "program=$RUNNER_TEMP/upgrade-harness/bin/upgrade-harness" >> "$GITHUB_OUTPUT"

    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_PROGRAM: ${{ inputs.program || steps.install.outputs.program }}
        ACTION_ARGS: ${{ inputs.args }}
      run: |
        if [ "$GITHUB_EVENT_NAME" = pull_request_target ]; then
          echo "::error::This action runs the branch's code, and pull_request_target would give it your secrets. Use pull_request."
          exit 2
        fi
        folder=$(mktemp -d "$RUNNER_TEMP/check.XXXXXX")
        printf '%s\n' "report=$folder/report" "log=$folder/log" >> "$GITHUB_OUTPUT"
        unset GITHUB_TOKEN GH_TOKEN GITHUB_ENV GITHUB_PATH GITHUB_OUTPUT GITHUB_STATE GITHUB_STEP_SUMMARY

        check() {
          xargs printf '%s\0' check ${GITHUB_BASE_REF:+"--base=origin/$GITHUB_BASE_REF..."} <<< "$ACTION_ARGS" > "$folder/words" || return 2
          while IFS= read -r -d '' word; do words+=("$word"); done < "$folder/words"
          "$ACTION_PROGRAM" "${words[@]}" --out "$folder/report"
        }

        # The output quotes the branch, and the runner must not take any of it for a workflow command.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        trap 'printf "\n::%s::\n" "$resume"' EXIT
        check 2>&1 | tee "$folder/log"

    - id: comment
      if: ${{ !cancelled() && steps.check.outputs.log }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_PROGRAM: ${{ inputs.program || steps.install.outputs.program }}
        GITHUB_TOKEN: ${{ inputs.token }}
        REPORT: ${{ steps.check.outputs.report }}
        LOG: ${{ steps.check.outputs.log }}
        TITLE: ${{ inputs.title }}
      run: |
        "$ACTION_PROGRAM" comment "$REPORT" --post --log "$LOG" --title "$TITLE"
