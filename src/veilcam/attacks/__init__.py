"""Reconstruction attacks, and how near their pictures come to the clear ones."""

from veilcam.attacks._faces import FaceMatcher, match_faces
from veilcam.attacks._faces_interface import Face, Recogniser
from veilcam.attacks._faces_loading import load_recogniser
from veilcam.attacks._lpips import load_lpips
from veilcam.attacks._method import Method
from veilcam.attacks._methods import METHODS, create_method
from veilcam.attacks._paired import Paired
from veilcam.attacks._quality import picture_quality
from veilcam.attacks._reconstruct import reconstruct
from veilcam.attacks._restormer import build_restormer, restore

__all__ = [
    "METHODS",
    "Face",
    "FaceMatcher",
    "Method",
    "Paired",
    "Recogniser",
    "build_restormer",
    "create_method",
    "load_lpips",
    "load_recogniser",
    "match_faces",
    "picture_quality",
    "reconstruct",
    "restore",
]
