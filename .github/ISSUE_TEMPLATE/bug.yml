name: Bug
description: Nightcrew did something wrong
body:
  - type: textarea
    attributes:
      label: What you ran, what it printed, and what you expected
      description: DEBUG=1 adds a stack trace. Logs are in .git/nightcrew/logs/, and can hold your code.
    validations:
      required: true
  - type: textarea
    attributes:
      label: Your set-up
      description: System, Node and git versions, sandbox, runtime, and the lines of agent.config that matter.
