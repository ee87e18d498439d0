"""Cameras that see what happens, and an audit of whether they also see who.

The names in `__init__.pyi` are the public API. The subpackages are internal and may change.
"""

import sys
from types import ModuleType

import lazy_loader

from veilcam.core.telemetry import switch_off_telemetry

# Here, because every process of ours imports this module before any dependency.
switch_off_telemetry()

# Each name is imported on first use, so that `veilcam --help` does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the subpackage `synth` would otherwise hide the function of that name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
