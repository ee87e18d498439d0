"""Make models ready for `watch`: export, calibrate, score, and train or adapt the starter."""

from veilcam.deploy._export import export_model
from veilcam.deploy._score import score_model
from veilcam.deploy._simulator import simulator
from veilcam.deploy._starts import event_starts, with_rules
from veilcam.deploy.starter._train import train_starter
from veilcam.deploy.tuning._tune import tune_model
