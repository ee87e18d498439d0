"""Webcams and network cameras, as frames on the monotonic clock."""
