"""Close views of eyes, with the direction of their gaze."""
