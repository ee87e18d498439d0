"""The starter model: its rendered episodes, the camera faults that it meets, and its training."""
