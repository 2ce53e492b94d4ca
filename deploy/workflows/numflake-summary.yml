# numflake with no App and no server: when the tests fail, the job's summary says why.
#
# Copy this file to .github/workflows/ and fill in the lines marked FILL IN, or add its last three steps
# and NUMFLAKE_SOURCE to the test job that you have. It needs Linux, Python 3.11 or newer and no secret.
name: tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    env:
      # FILL IN: where numflake comes from, pinned to a commit.
      NUMFLAKE_SOURCE: git+https://github.com/OWNER/numflake@COMMIT
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install the project
        # FILL IN. An editable install lets numflake try its patches on a copy of the code.
        run: python -m pip install --editable . pytest

      - name: Test
        id: test
        run: python -m pytest --junitxml=junit.xml

      - name: Install numflake
        id: numflake
        if: failure() && steps.test.outcome == 'failure' && hashFiles('junit.xml') != ''
        run: |
          python -m venv "$RUNNER_TEMP/numflake"
          "$RUNNER_TEMP/numflake/bin/pip" install --quiet "numflake @ $NUMFLAKE_SOURCE"

      - name: Name the failures
        if: failure() && steps.numflake.outcome == 'success'
        run: |
          "$RUNNER_TEMP/numflake/bin/numflake" triage junit.xml

      - name: Find their causes
        if: failure() && steps.numflake.outcome == 'success'
        timeout-minutes: 20
        # A minute for each test and 15 in all, after which it reports what it has found so far.
        run: |
          numflake="$RUNNER_TEMP/numflake/bin/numflake"
          timeout --foreground --preserve-status 15m "$numflake" investigate junit.xml \
            --python python --budget 60 --markdown >> "$GITHUB_STEP_SUMMARY" || true
          # Where no test could be run again, the summary still names the failures.
          [ -s "$GITHUB_STEP_SUMMARY" ] || "$numflake" triage junit.xml --markdown >> "$GITHUB_STEP_SUMMARY"
