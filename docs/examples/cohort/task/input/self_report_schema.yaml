instructions: Think of how it was to ask the pantry assistant.
fields:
  - key: overallExperienceRating
    prompt: How was it, out of ten?
    kind: integer
    minimum: 1
    maximum: 10
    explanation: {key: reason, prompt: Why that score?}
  - key: needConstraintSatisfaction
    prompt: Did you learn what you wanted to?
    kind: enum
    choices: [yes, partially, no]
