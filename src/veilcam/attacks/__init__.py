"""Reconstruction attacks, and how near their images come to the clear ones."""

import lazy_loader

# Each name is imported on first use, so that `reconstruct` does not wait for the audit's libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
