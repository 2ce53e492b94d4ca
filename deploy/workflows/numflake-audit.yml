# numflake with no App and no server: audits the tests that a pull request adds or edits.
#
# Copy this file to .github/workflows/ and fill in the lines marked FILL IN. It needs Linux, Python 3.11 or
# newer and no secret. GitHub's own rule on approving a fork's workflows decides when a fork's code runs.
name: audit

on:
  pull_request:
    paths: ["**.py"]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      # FILL IN: where numflake comes from, pinned to a commit.
      NUMFLAKE_SOURCE: git+https://github.com/OWNER/numflake@COMMIT
    steps:
      - uses: actions/checkout@v6
        with:
          # The merge commit and its parents. The first of those is the base.
          fetch-depth: 2
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install the project
        # FILL IN.
        run: python -m pip install --editable . pytest

      - name: Install numflake
        run: |
          python -m venv "$RUNNER_TEMP/numflake"
          "$RUNNER_TEMP/numflake/bin/pip" install --quiet "numflake @ $NUMFLAKE_SOURCE"

      - name: Audit the new and changed tests
        # Add `loose` to --fail-on to refuse bounds that would pass a wrong result too.
        run: |
          "$RUNNER_TEMP/numflake/bin/numflake" audit --changed HEAD^ --python python --budget 300 \
            --fail-on broken,flaky,at_risk --markdown --patch-file numflake.patch >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the proven patches, for git am
        if: failure()
        # GitHub Enterprise Server needs @v3.2.2.
        uses: actions/upload-artifact@v6
        with:
          name: numflake-patch-${{ github.run_attempt }}
          path: numflake.patch
          if-no-files-found: ignore
