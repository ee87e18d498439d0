"""Reconstruction attacks, and how near their pictures come to the clear ones."""

from veilcam.attacks._method import Method
from veilcam.attacks._methods import METHODS, create_method
from veilcam.attacks._reconstruct import reconstruct
from veilcam.attacks._restormer import build_restormer, restore

__all__ = ["METHODS", "Method", "build_restormer", "create_method", "reconstruct", "restore"]
