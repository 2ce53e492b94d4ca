# Lets numflake run its jobs on a self-hosted GitHub Actions runner that you already have.
#
# 1. Copy this file to .github/workflows/ on the default branch, and fill in the three lines marked FILL IN.
# 2. Put `runner_workflow = "numflake-runner.yml"` in .github/numflake.toml.
#
# The host needs git, bubblewrap, Python 3.11 or newer, and an Actions runner of 2.327.1 or newer.
# Add no checkout, secret or cache to this workflow: the job can hold a pull request's code, which
# numflake fetches itself and runs in its sandbox.
name: numflake runner
run-name: numflake job ${{ inputs.job_id }}

on:
  workflow_dispatch:
    inputs:
      job_id:
        description: The job's number. numflake fills this in.
        required: true
        type: string
      job:
        description: The job, as JSON. numflake fills this in.
        required: true
        type: string

permissions:
  contents: read

jobs:
  run:
    # FILL IN: the labels of your GPU runner.
    runs-on: [self-hosted, linux]
    # The default six hours of trials, and time to set up and build.
    timeout-minutes: 450
    env:
      # FILL IN: where numflake comes from, pinned to the commit that your service runs.
      NUMFLAKE_SOURCE: git+https://github.com/OWNER/numflake@COMMIT
      # FILL IN: the interpreter that has your project's dependencies and pytest.
      PROJECT_PYTHON: python3
    steps:
      - name: Install numflake
        run: |
          python3 -m venv "$RUNNER_TEMP/numflake"
          "$RUNNER_TEMP/numflake/bin/pip" install --quiet "numflake[gpu] @ $NUMFLAKE_SOURCE"

      - name: Run the job
        env:
          NUMFLAKE_JOB: ${{ inputs.job }}
          # Reads this repository until the run ends. Only git sees it.
          NUMFLAKE_GIT_TOKEN: ${{ github.token }}
        run: |
          exec "$RUNNER_TEMP/numflake/bin/numflake" runner \
            --job-env NUMFLAKE_JOB \
            --result "$RUNNER_TEMP/outcome/finish.json" \
            --work-dir "$RUNNER_TEMP/work" \
            --python "$PROJECT_PYTHON"

      - name: Upload the outcome
        if: always()
        # GitHub Enterprise Server needs @v3.2.2.
        uses: actions/upload-artifact@v6
        with:
          name: numflake-outcome
          path: ${{ runner.temp }}/outcome/finish.json
          retention-days: 3
