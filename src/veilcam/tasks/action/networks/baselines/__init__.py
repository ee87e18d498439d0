"""The models of Table III of Liu et al. that no library ships, built from timm's parts."""

from veilcam.tasks.action.networks.baselines._slowfast import SlowResNet
from veilcam.tasks.action.networks.baselines._timesformer import SpaceOnlyTimeSformer
from veilcam.tasks.action.networks.baselines._trn import RelationNetwork
from veilcam.tasks.action.networks.baselines._videomae_v2 import VideoMAEV2
