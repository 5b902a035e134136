# Copy this to .github/workflows/. It stops a pull request whose model is not shown to be good enough, and makes the
# model on main the champion.
#
# It needs:
# - the variable ERRORBAR_URL and the secret ERRORBAR_API_KEY;
# - the variable ERRORBAR_PACKAGE, which tells pip where errorbar-client is: a wheel's URL, or
#   git+https://HOST/errorbar.git@COMMIT#subdirectory=client
# - a first champion: run the `evaluate` command below once, with `--alias champion`.
#
# GitHub gives no secrets to a pull request from a fork, so its job stops at the first step. A maintainer reads the
# change, pushes it to a branch of this repository, and opens a pull request from that branch. Do not switch to
# `pull_request_target` instead: the fork's own code would then run with the key. Dependabot's pull requests need the
# key as a Dependabot secret of the same name.
name: Model gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  ERRORBAR_URL: ${{ vars.ERRORBAR_URL }}
  ERRORBAR_API_KEY: ${{ secrets.ERRORBAR_API_KEY }}

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      # This fails rather than skips the job, since a skipped job counts as a check that passed.
      - id: fork
        if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository
        run: |
          echo "::error::A fork gets no ERRORBAR_API_KEY. A maintainer must push this change to a branch here."
          exit 1

      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - id: install
        name: Install errorbar-client
        env:
          PACKAGE: ${{ vars.ERRORBAR_PACKAGE }}
        run: pip install "$PACKAGE"

      - id: predict
        name: Score the test set (your own step; it writes id, label and score to predictions.csv)
        run: make predictions.csv

      - name: Evaluate the challenger
        run: |
          run=$(errorbar evaluate predictions.csv --labels label --scores score --ids id \
            --project fraud --name "${GITHUB_SHA:0:7}" --tag "commit=$GITHUB_SHA" --quiet)
          echo "CHALLENGER=$run" >> "$GITHUB_ENV"

      - name: Gate it against the champion
        # Only a pass exits 0, so an inconclusive gate stops the job too.
        # The budget makes the 95% confidence hold for 30 gates together, and each run of this job spends one. When it
        # is spent, the job fails until you gather a new test set and put a new name here.
        run: |
          errorbar gate "$CHALLENGER" --baseline fraud@champion --project fraud --budget holdout-q1=30 \
            --at-least roc_auc=0.85 --not-worse-by roc_auc=0.01 \
            --report reports/gate.md --report reports/gate.html --report reports/gate.xml

      - name: Show the verdict
        if: always()
        run: if [ -f reports/gate.md ]; then cat reports/gate.md >> "$GITHUB_STEP_SUMMARY"; fi

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: model-gate
          path: reports

      - name: Promote it
        if: github.event_name == 'push'
        run: errorbar alias fraud@champion "$CHALLENGER"
