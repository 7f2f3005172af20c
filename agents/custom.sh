#!/usr/bin/env bash
# A starting point for your own runtime. Copy it to agents/<name>.sh, or anywhere in your repository, and set
# AGENT_RUNTIME to that name or path. The kit copies it into each sandbox and runs it in the checkout.
#
# It gets the prompt on stdin, and:
#   AGENT_STEP     implement, repair, resolve or tests, which write; or a step of which only the report is kept: review,
#                  refine, design, plan, accept, summarize, audit, triage, improve or preflight
#   AGENT_TICKET   the ticket's id or, where there is no ticket, a name in brackets such as (audit_bugs)
#   AGENT_MODEL    the model that was asked for, or nothing
#   AGENT_BASE     the base's name, which is also a branch in the checkout
#   AGENT_REPORT   where to write the report. The prompt tells an agent how
#   AGENT_GATE_TIMEOUT   how many seconds a test suite may need, for the time limit of your agent's shell tool
#   AGENT_CAPABILITIES   a folder with mcp.json and, if the user chose any, skills/ (see docs/runtimes.md)
#   AGENT_HOOK           a program to run after each tool call, or nothing
#   ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY, if the host has a key: the gateway, and a token for this pass alone.
#   Likewise OPENAI_BASE_URL and OPENAI_API_KEY, and GOOGLE_GEMINI_BASE_URL and GEMINI_API_KEY
#
# A writer is judged by its commits, and edits that it leaves are committed for it. A reviewer must write the report:
#   {"status": "done", "summary": "...", "issues": ["..."], "changelog": ["..."], "followups": [{"title": "...", "body": "..."}]}
# `status` is `done`, `changes` (the reviewer asks for `issues` to be fixed) or `blocked` (a person must decide).
#
# Comment lines at the left margin can name the npm package for the image, the program that it provides, and the one
# provider whose key it needs (or `none`):
#   # Install: my-agent@1.2.3
#   # Command: my-agent
#   # Provider: anthropic
# One more says that it opens the agent's own interactive CLI when AGENT_STEP is `shell`, for make agent-shell AGENT=1.
# Its stdin is then a terminal, and it writes no report:
#   # Interactive: yes
set -euo pipefail

# Replace these lines with your agent, such as:  exec my-agent --yes --model="$AGENT_MODEL"
echo '{"status": "blocked", "summary": "agents/custom.sh is only a starting point. Put your agent in it."}' >"$AGENT_REPORT"
