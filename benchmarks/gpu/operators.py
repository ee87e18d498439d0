"""The times of optics and solvers on the device, beside the CPU's with all of its threads."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from workloads import Sizes, clip, median_seconds, solver_jobs

from veilcam import CameraModel


def operator_times(device: torch.device, sizes: Sizes) -> Iterator[tuple[str, ...]]:
    places, frames = (device, torch.device("cpu")), clip(sizes)

    def row(name: str, jobs: list[Callable[[], object]], count: int) -> tuple[str, ...]:
        there, here = (median_seconds(job, device, sizes.seconds) / count for job in jobs)
        return name, f"{1000 * there:.3g} ms", f"{1000 * here:.3g} ms", f"{here / there:.1f}x"

    for spec in sizes.optics:
        jobs = [partial(CameraModel(spec), frames.to(place)) for place in places]
        yield row(f"`{spec}`, with noise", jobs, len(frames))
    solvers = [solver_jobs(sizes, place) for place in places]
    for name in solvers[0]:
        yield row(f"`{name}`", [jobs[name] for jobs in solvers], 1)
