name: Feature
description: Something that Nightcrew should do
body:
  - type: textarea
    attributes:
      label: What you are trying to do, and what gets in the way
    validations:
      required: true
  - type: textarea
    attributes:
      label: Done when
