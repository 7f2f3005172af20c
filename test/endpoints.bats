#!/usr/bin/env bats
# The real CLIs on endpoints of the user's own.

load support/project
load support/engines
load support/runtimes

teardown() { leave_backend; }

@test "an OpenAI-compatible endpoint needs no key, and takes any model's name" {
  runtime_project bwrap && model
  export OPENAI_BASE_URL=$URL/v1 COPILOT_PROVIDER_BASE_URL=$URL/v1
  ticket_for 1 codex me/qwen3:8b
  ticket_for 2 opencode openai-compatible/me/qwen3:8b
  ticket_for 3 copilot me/qwen3:8b
  all_land "1 2 3"
  same "$(requests 'r.model + " " + r.headers.authorization')" "me/qwen3:8b undefined"
  same "$(requests r.url | xargs -n 1 | sort | xargs)" "/v1/chat/completions /v1/responses"
}

@test "Azure gets its own key header and paths" {
  runtime_project bwrap && model
  export AZURE_OPENAI_ENDPOINT=$URL AZURE_OPENAI_API_KEY=$KEY
  export COPILOT_PROVIDER_TYPE=azure COPILOT_PROVIDER_BASE_URL=$URL COPILOT_PROVIDER_API_KEY=$KEY COPILOT_PROVIDER_AZURE_API_VERSION=2024-10-21
  ticket_for 1 codex mine
  ticket_for 2 copilot mine
  all_land "1 2"
  same "$(requests 'r.headers["api-key"] + " " + r.headers.authorization')" "$KEY undefined"
  same "$(requests r.url | xargs -n 1 | sort | xargs)" "/openai/deployments/mine/chat/completions?api-version=2024-10-21 /openai/v1/responses"
}

@test "an Anthropic-compatible endpoint serves Claude Code, opencode and Copilot, under a path and with its own headers" {
  runtime_project bwrap && model
  export ANTHROPIC_BASE_URL=$URL/team ANTHROPIC_AUTH_TOKEN=$KEY ANTHROPIC_CUSTOM_HEADERS='X-Team: night'
  export COPILOT_PROVIDER_TYPE=anthropic COPILOT_PROVIDER_BASE_URL=$URL/team COPILOT_PROVIDER_BEARER_TOKEN=$KEY COPILOT_PROVIDER_HEADERS='X-Team: night'
  ticket_for 1 claude glm-5
  ticket_for 2 opencode anthropic/glm-5
  ticket_for 3 copilot glm-5
  all_land "1 2 3"
  same "$(requests '[r.url.split("?")[0], r.model, r.headers.authorization, r.headers["x-team"]]+""')" "/team/v1/messages,glm-5,Bearer $KEY,night"
}

@test "opencode reaches Google, and Copilot takes its model and wire from its own variables" {
  runtime_project bwrap && model
  export GOOGLE_GEMINI_BASE_URL=$URL GEMINI_API_KEY=$KEY
  export COPILOT_PROVIDER_BASE_URL=$URL/v1 COPILOT_PROVIDER_WIRE_API=responses COPILOT_MODEL=gpt-5.5
  ticket_for 1 opencode google/gemini-2.5-pro
  ticket 2 "runtime: copilot"
  all_land "1 2"
  same "$(requests 'r.model ?? r.headers["x-goog-api-key"]' | xargs -n 1 | sort | xargs)" "gpt-5.5 $KEY"
  has "$(requests r.url)" /v1/responses
}
