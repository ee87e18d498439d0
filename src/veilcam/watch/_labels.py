"""The labels of events that `watch` itself gives a meaning to."""

FALL, PERSON_DOWN, UP_AGAIN, NO_MOVEMENT = "fall", "person-down", "up-again", "no-movement"

# How the `detail` of an alarm's end begins if a person ended it.
CLEARED = "Cleared"
CLEARED_TOGETHER = f"{CLEARED} together with {PERSON_DOWN}."
