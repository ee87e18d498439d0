"""One pass of somebody's model over its inputs, with the outputs kept on disk."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from veilcam.audit._batches import InputRecorder, Noise
from veilcam.core.errors import InputError
from veilcam.core.files import needing_room
from veilcam.core.memmap import chunks, to_memmap
from veilcam.formats import AuditedModel

_SIMILAR_ROWS = 500
_CHECK_THE_INPUTS = "Check the scale and the preprocessing of the model's inputs."
_NOT_FINITE = (
    f"The model gave NaN or infinity here, so a failed attack shows nothing. {_CHECK_THE_INPUTS}"
)
_CONSTANT = (
    "The model gave the same values here for every input, so a failed attack shows nothing. "
    f"{_CHECK_THE_INPUTS}"
)

Arrays = dict[str, np.ndarray]
Forward = Callable[[Any], Arrays]  # from a batch to each surface's rows


@dataclass(frozen=True)
class ModuleRun:
    outputs: Arrays
    inputs: np.ndarray | None  # with images shrunk; None if the batches hold no array
    similar: Arrays  # the outputs for the first inputs with slight noise, if they can take any
    doubts: Mapping[str, list[str]]  # for each output, why a failed attack would show nothing
    model: AuditedModel | None = None


def run_batches(forward: Forward, batches: Iterable[Any], seed: int) -> ModuleRun:
    """Collect a model's outputs, and what inversion and singling out need.

    Args:
        forward: Runs the model on one batch.
        batches: Arrays or tensors, sequences that start with one, or mappings. Read only once.
        seed: Draws the noise of the similar inputs.
    """
    recorder, noise = InputRecorder(), Noise(seed, _SIMILAR_ROWS)
    with ExitStack() as files:
        outputs, similar = _Spool(files), _Spool(files)

        def recorded() -> Iterator[np.ndarray]:
            for batch in batches:
                # Both are made first, since the model may change its input in place.
                kept, noisy = recorder.record(batch), noise.added_to(batch)
                outputs.add(forward(batch))
                if noisy is not None:
                    similar.add(forward(noisy))
                yield kept

        pieces = recorded()
        if (first := next(pieces, None)) is None:
            raise InputError("inputs: there are none. Give one for each row of the labels.")
        kept, joined = to_memmap(chain([first], pieces)), outputs.joined()
        doubts = {name: _doubts(values) for name, values in joined.items()}
        return ModuleRun(joined, kept if recorder.complete else None, similar.joined(), doubts)


class _Spool:
    """Batches of named arrays in temporary files, since feature maps may outgrow memory."""

    def __init__(self, files: ExitStack) -> None:
        self._open = lambda: files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._files: dict[str, IO[bytes]] = {}
        self._forms: dict[str, list[tuple[tuple[int, ...], np.dtype]]] = {}

    def add(self, batch: Arrays) -> None:
        for name, rows in batch.items():
            if name not in self._files:
                self._files[name], self._forms[name] = self._open(), []
            forms = self._forms[name]
            forms.append((rows.shape[1:], rows.dtype))
            if 0 in rows.shape[1:]:
                raise InputError(f"The output {name!r} is empty. Name another layer.")
            if forms[-1][0] != forms[0][0]:
                raise InputError(
                    f"The outputs of {name!r} cannot be joined, since their rows have the shapes "
                    f"{forms[0][0]} and {forms[-1][0]}. Give inputs of one size (for images, with "
                    "--size), and name a layer whose first axis is the batch."
                )
            with needing_room(Path(tempfile.gettempdir()), "name another folder in TMPDIR"):
                np.save(self._files[name], rows, allow_pickle=False)

    def joined(self) -> Arrays:
        return {name: to_memmap(self._read(name)) for name in self._files}

    def _read(self, name: str) -> Iterator[np.ndarray]:
        widest = np.result_type(*{dtype for _, dtype in self._forms[name]})
        with self._files[name] as file:
            file.seek(0)
            for _ in self._forms[name]:
                yield np.load(file).astype(widest, copy=False)


def _doubts(values: np.ndarray) -> list[str]:
    """The usual signs of a model that was fed wrongly."""
    if values.dtype.kind in "fc" and not all(np.isfinite(part).all() for part in chunks(values)):
        return [_NOT_FINITE]
    return [_CONSTANT] * all((part == values[:1]).all() for part in chunks(values))
