"""Fine-tuning the default methods on a user's own reviewed results."""

USUAL_STEPS = 240
