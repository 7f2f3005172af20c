# shellcheck shell=bash
# A project with one ticket, whose scripted agent calls the scripted model through the gateway.

metered_project() {
  new_project
  ticket 1
  setting AGENT_CONCURRENCY=1
  export ANTHROPIC_API_KEY=made-up-key-0123 PATH=$KIT/test/support/bin:$PATH
  # shellcheck disable=SC2016 # the scripted agent expands it
  agent <<<'implement:*) call-model && save "$AGENT_TICKET.txt" ok ;;'
}

model() {
  fake_model "$@"
  export ANTHROPIC_BASE_URL=http://127.0.0.1:$PORT
}
