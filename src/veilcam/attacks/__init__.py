"""Reconstruction attacks, and how near their images come to the clear ones."""

from veilcam.attacks._lpips import load_lpips
from veilcam.attacks._quality import image_quality
from veilcam.attacks.faces._interface import Face, Recogniser, fingerprint
from veilcam.attacks.faces._loading import load_recogniser
from veilcam.attacks.faces._plan import FacePlan, plan_faces
from veilcam.attacks.faces._verification import FaceMatcher, match_faces
from veilcam.attacks.galleries._attackers import Faces, metric, nearest
from veilcam.attacks.galleries._draw import GallerySplit, draw
from veilcam.attacks.galleries._findings import Attempt, outcome, overruling
from veilcam.attacks.reconstruction._method import Method
from veilcam.attacks.reconstruction._paired import Paired
from veilcam.attacks.reconstruction._reconstruct import reconstruct
from veilcam.attacks.reconstruction._registry import METHODS, create_method, method_class
from veilcam.attacks.reconstruction._restormer import restore
