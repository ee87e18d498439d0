"""The networks that recognise actions."""

from veilcam.tasks.action.networks._base import FRAMES, ActionNetwork, BackboneConfig
from veilcam.tasks.action.networks._baseline import Baseline, Library
from veilcam.tasks.action.networks._causal import (
    MAPS,
    RECEPTIVE_FRAMES,
    CausalNetwork,
    CausalOutputs,
)
from veilcam.tasks.action.networks._image_text import plan_image_text
from veilcam.tasks.action.networks._libraries import CustomModule, Timm, Torchvision, Transformers
from veilcam.tasks.action.networks._live import LiveNetwork
from veilcam.tasks.action.networks._motion_crop import eval_with_jitter
from veilcam.tasks.action.networks._residuals import CFSA, IFNS
from veilcam.tasks.action.networks._small import SmallMSPNet
from veilcam.tasks.action.networks._tuned import TunedMSPNet
