"""The starter model: trained and calibrated on rendered scenes alone."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from veilcam.core.errors import InputError
from veilcam.core.progress import track
from veilcam.deploy._calibrate import fitted
from veilcam.deploy._export import live_settings, write_live
from veilcam.deploy.starter._episodes import FPS, rendered_episodes
from veilcam.deploy.starter._examples import Example, example
from veilcam.deploy.starter._fit import fit
from veilcam.formats import LIVE_NETWORK, LIVE_SETTINGS, LiveSettings, ModelSettings, Rule, Signal
from veilcam.optics import create_optic
from veilcam.outputs import Output
from veilcam.synth.capture import load_takes
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.networks import RECEPTIVE_FRAMES, CausalNetwork

_MODEL, _OPTIC = "causal-small", "film:layers=10"
_WINDOW_S = 2.25  # what health and motion are judged over, and what `predict` shows the network
_BATCH, _LEARNING_RATE = 6, 4e-3
_HELD_OUT = 20  # one episode for so many that are trained on
_FIRST_HELD_OUT = 2**30
# Thresholds and limits were chosen on the development side of benchmarks/starter.
_EVENTS = {
    "fall": Signal(
        labels=["fall"], ends="on movement", rule=Rule(threshold=0.7, min_s=0.1, alarm=True)
    ),
    "fight": Signal(labels=["fight"], rule=Rule(min_s=0.5, alarm=True, enabled=False)),
    "presence": Signal(
        labels=[state for state in STATES if state != "still"],
        ends="on leaving",
        rule=Rule(threshold=0.95, min_s=0.6, cooldown_s=0),
    ),
}
_DOWN = Rule(threshold=0.7, min_s=30, alarm=True)
_MIN_FPS, _NOISIEST = 3.5, 0.0035


def train_starter(
    *,
    out: str | Path,
    motions: str | Path | Sequence[str | Path] | None = None,
    episodes: int = 12_000,
    steps: int = 9000,
    seed: int = 0,
) -> LiveSettings:
    """Render episodes, train a model for `watch` on them, and export it.

    With the defaults, this takes about 40 minutes of one core, and 4 GB of the cache.

    Args:
        out: The folder to write. It serves `watch`, `predict`, `tap` and `tune_model`.
        motions: A folder of BVH files, or a list of them, for the mannequins to perform. Without
            it, all motion is scripted, and real daily life raises many more false alarms.
        episodes: How many episodes of eight seconds to train on, at least 6. A twentieth as many
            again are rendered to calibrate the scores.
        steps: The number of training batches.
        seed: Fixes the episodes, their cameras and the training.

    Returns:
        What was written to watch.json, which includes each event's threshold.

    >>> live = train_starter(out="starter", episodes=600, steps=1000)  # doctest: +SKIP
    """
    if episodes < 6 or steps < 1 or seed < 0:
        raise InputError("Give at least 6 episodes, 1 step, and a seed of 0 or more.")
    sources = [motions] if isinstance(motions, str | Path) else motions or []
    paths = [Path(source) for source in sources]
    output = starter_output(Path(out), "starter", paths)
    takes = [take for path in paths for take in load_takes(path)]
    training = rendered_episodes(seed, range(episodes), takes, "Rendering episodes")
    others = range(_FIRST_HELD_OUT, _FIRST_HELD_OUT + max(2, episodes // _HELD_OUT))
    held_out = rendered_episodes(seed, others, takes, "Rendering episodes to calibrate on")
    model, random = new_starter(seed, steps), np.random.default_rng(seed)
    assert isinstance(model.network, CausalNetwork)

    def next_batch() -> list[Example]:
        drawn = random.integers(len(training), size=_BATCH)
        return [example(random, training[number], training) for number in drawn]

    fit(model.network, next_batch, steps=steps, learning_rate=_LEARNING_RATE, seed=seed)
    return save_with_export(model, calibrated_settings(model, held_out), output)


def new_starter(seed: int, steps: int) -> ActionModel:
    optic = create_optic(_OPTIC)
    settings = ModelSettings(
        model=_MODEL,
        task="action",
        labels=list(STATES),
        optic=_OPTIC,
        resolved_optic=optic.spec,
        seed=seed,
        window_s=_WINDOW_S,
        step_s=1 / FPS,
        mirror=True,
        without=["ifns", "cfsa", "crop"],
        steps=steps,
        version=version("veilcam"),
    )
    return ActionModel.create(settings, optic, seed)


def calibrated_settings(model: ActionModel, episodes: Sequence[np.ndarray]) -> LiveSettings:
    """Return the starter's settings, with each event's score calibrated on held-out `episodes`."""
    assert isinstance(model.network, CausalNetwork)
    random = np.random.default_rng(model.settings.seed)
    probabilities = np.concatenate(
        [
            probabilities_over_time(model.network, example(random, episode, episodes))
            for episode in track(episodes, "Calibrating", len(episodes))
        ]
    )
    acceptable, events = np.concatenate([episode["acceptable"] for episode in episodes]), {}
    for name, signal in _EVENTS.items():
        own = np.isin(STATES, signal.labels)
        may, may_not = acceptable @ own, acceptable @ ~own
        certain = may != may_not
        events[name] = fitted(signal, list(STATES), probabilities[certain], may[certain])
    changes = {
        "streaming": True,
        "frames": RECEPTIVE_FRAMES,
        "hop_s": 0.01,  # every frame
        "colour": False,
        "steady": True,
        "down": _DOWN,
        "leaving": "leaving",
        "min_fps": _MIN_FPS,
        "noisiest": _NOISIEST,
        "calibration": f"{len(episodes)} rendered episodes",
    }
    return live_settings(model, events).model_copy(update=changes)


@torch.inference_mode()
def probabilities_over_time(network: CausalNetwork, clip: Example) -> np.ndarray:
    """Return (frames, states), from the clip and its mirror image, as `watch` does."""
    pictures = (torch.from_numpy(part).to(network.classes.weight.device) for part in clip[:2])
    frames, empty = (torch.stack([part, part.flip(-1)]) for part in pictures)
    return network.score(network.run(frames, empty).embeddings.mean(0)).softmax(1).cpu().numpy()


def starter_output(out: Path, command: str, inputs: Iterable[Path] = ()) -> Output:
    """Claim `out` for a model and its export. Only an earlier such pair may be replaced."""

    def earlier() -> list[str]:
        names = ActionModel.files_in(out)
        if ModelSettings.load(out / names[0]).labels != list(STATES):
            return []
        return [*names, LIVE_SETTINGS, LIVE_NETWORK]

    return Output.folder(out, command, inputs=inputs, recognise=earlier)


def save_with_export(model: ActionModel, live: LiveSettings, output: Output) -> LiveSettings:
    """Write one folder that serves `watch`, and also `predict`, `tap` and `tune`."""
    with output.writing() as draft:
        model.write(draft)
        return write_live(model, live, draft)
