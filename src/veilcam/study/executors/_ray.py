"""Workers on a Ray cluster whose nodes share the data, the cache and the output."""

import socket
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import Any

from veilcam.core.errors import InputError
from veilcam.core.files import PARTIAL_PREFIX
from veilcam.core.keys import code_key
from veilcam.core.telemetry import OPT_OUTS
from veilcam.study.executors._workers import (
    KEEP_MEMORY,
    Environment,
    Finished,
    Outcome,
    WorkerExecutor,
    run_job,
)

_RETRIES = 3
_CONNECTING_S = 10


@dataclass(frozen=True, kw_only=True)
class _NodeEnvironment(Environment):
    """A node with other files or other code would work for hours, and leave nothing of use."""

    markers: Sequence[Path]  # temporary folders, made to show whether a node shares their parents
    code: str

    def enter(self) -> None:
        node = f"The Ray node {socket.gethostname()}"
        if code_key() != self.code:
            raise InputError(
                f"{node} has another version of veilcam, or of a library such as torch. "
                "Install the same versions there."
            )
        for path in (self.folder, *self.markers):
            if not path.exists():
                folder = path if path == self.folder else path.parent
                raise InputError(
                    f"{node} does not see {folder} as this machine does. The data, the cache, "
                    "--out and the current folder need the same paths on shared storage."
                )
        super().enter()


class RayExecutor(WorkerExecutor):
    def __init__(self, environment: Environment, ray: ModuleType, light: bool) -> None:
        super().__init__(environment)
        self._ray, self._light = ray, light
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        with_gpus = [node for node in nodes if node.get("GPU")]
        self._gpus = int(bool(with_gpus))
        # A large model takes a GPU with its share of the cores, or else a whole node.
        cores = [node.get("CPU", 0) // node.get("GPU", 1) for node in with_gpus or nodes]
        self._cores = int(min(filter(None, cores), default=1))

    @property
    def device(self) -> str:
        return "cuda" if self._gpus else "cpu"

    def _finished(self, messages: Iterable[bytes], training: bool) -> Finished:
        cores = self._cores if training and not self._light else 1
        task = self._ray.remote(run_job).options(
            name="veilcam training" if training else "veilcam recording",
            num_cpus=cores,
            num_gpus=self._gpus * training,
            max_retries=_RETRIES,
        )
        running = {number: task.remote(message, cores) for number, message in enumerate(messages)}
        ended: SimpleQueue[int] = SimpleQueue()
        for number, reference in running.items():
            reference.future().add_done_callback(lambda _, number=number: ended.put(number))
        try:
            while running:
                number = ended.get()
                yield number, self._outcome(running.pop(number))
        finally:
            for reference in running.values():
                self._ray.cancel(reference, force=True)

    def _outcome(self, reference: Any) -> Outcome:
        errors = self._ray.exceptions
        try:
            return Outcome(*self._ray.get(reference))
        except errors.RayTaskError:
            raise
        except errors.RayError as error:
            raise InputError(
                f"Ray gave up on a task ({type(error).__name__}), perhaps for want of memory. "
                "What was finished is kept: check the nodes, and run the command again."
            ) from error


@contextmanager
def ray_executor(address: str, shared: Sequence[Path], light: bool) -> Iterator[RayExecutor]:
    """Join the cluster at `address`, whose nodes must all see the folders in `shared`."""
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray. Install it: pip install 'veilcam[ray]'") from error
    with ExitStack() as stack:
        if not ray.is_initialized():
            _connect(ray, address)
            stack.callback(ray.shutdown)
        markers = [
            Path(stack.enter_context(tempfile.TemporaryDirectory("", PARTIAL_PREFIX, folder)))
            for folder in map(Path.absolute, shared)
        ]
        yield RayExecutor(_NodeEnvironment(markers=markers, code=code_key()), ray, light)


def _connect(ray: ModuleType, address: str) -> None:
    try:
        if address != "auto":
            # Ray itself goes on trying for many minutes.
            host, _, port = address.removeprefix("ray://").rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _CONNECTING_S).close()
        ray.init(
            address,
            runtime_env={"env_vars": KEEP_MEMORY | OPT_OUTS},
            log_to_driver=False,
            logging_level="error",
        )
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        raise InputError(
            f"--ray {address}: cannot join a cluster ({error}). Give the HOST:PORT that "
            "`ray start --head` printed, or auto."
        ) from error
