# Works Nightcrew's queue through pull requests. Copy this to .github/workflows/nightcrew.yml, and see
# .nightcrew/docs/remote.md for the secrets and the repository setting that it needs.
name: Nightcrew

on:
  issues:
    types: [labeled]
  # This is what notices finished checks, merges and replies.
  schedule:
    - cron: "23 */2 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  work:
    # The label is AGENT_LABEL. It only starts a run: the kit checks who applied it.
    if: github.event_name != 'issues' || github.event.label.name == 'ready-for-agent'
    runs-on: ubuntu-24.04
    # It is on the job, so that another label's skipped run does not take the place of one that waits.
    concurrency:
      group: nightcrew
      cancel-in-progress: false
    # Well above MINUTES, so that agents can hand in their work.
    timeout-minutes: 140
    permissions:
      contents: write # to push branches, and to merge
      pull-requests: write
      issues: write
      checks: read
      statuses: read
      actions: read # for the logs of failed checks
    env:
      AGENT_LAND: pr
      AGENT_SANDBOX: docker
    steps:
      - uses: actions/checkout@v4
        with:
          # The branch as it is now, and not as it was when this run began to wait.
          ref: ${{ github.ref }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22

      - name: Install the kit's packages, with no secret in reach
        run: make -f .nightcrew/Makefile agent-help >/dev/null

      - name: Work the queue
        env:
          # CI does not start by itself on a pull request that github.token opens. It does with a token of your own.
          GH_TOKEN: ${{ secrets.NIGHTCREW_TOKEN || github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          # The log quotes agents and tickets, whose words must not be taken for commands to the runner.
          echo "::stop-commands::$(openssl rand -hex 16)"
          make -f .nightcrew/Makefile agent-ci MINUTES=120

      - name: Keep the work of a run that was cut short
        if: failure() || cancelled()
        env:
          GH_TOKEN: ${{ secrets.NIGHTCREW_TOKEN || github.token }}
          # No agent runs here. The kit needs the key to refuse commits that hold it.
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          make -f .nightcrew/Makefile agent-stop
          make -f .nightcrew/Makefile agent-ci MINUTES=0

      - name: Show what needs a person
        if: always()
        env:
          GH_TOKEN: ${{ secrets.NIGHTCREW_TOKEN || github.token }}
        # Indented, agents' words are no Markdown.
        run: make -s -f .nightcrew/Makefile agent-status 2>&1 | sed 's/^/    /' >>"$GITHUB_STEP_SUMMARY"
