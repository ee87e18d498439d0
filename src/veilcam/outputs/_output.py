"""One command's output: the check before the long work, and the draft that replaces it."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock, Timeout

from veilcam.core.errors import InputError
from veilcam.core.files import PARTIAL_PREFIX, check_writable, needing_room, writing
from veilcam.core.keys import key
from veilcam.formats import Manifest, checksum, is_inside
from veilcam.outputs._recognise import Recogniser
from veilcam.outputs._replace import files_in, replace_files

_MANIFEST_PREFIX = ".veilcam-manifest-"
_LITTER = {"thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Output:
    """Make one with `folder` or `files`, which raise at once if it could not be written.

    A hidden manifest lists what was written, with checksums. docs/guide/outputs.md gives the rules.
    """

    root: Path  # the folder that all names are relative to
    command: str
    names: Sequence[str]
    inputs: Sequence[Path]
    recognise: Recogniser
    sidecar: str | None = None

    @classmethod
    def folder(
        cls,
        folder: Path,
        command: str,
        names: Sequence[str] = (".",),
        *,
        inputs: Iterable[Path] = (),
        recognise: Recogniser = list,
    ) -> "Output":
        """An output in a folder. What an earlier run wrote and this one does not is removed.

        Args:
            folder: Where to write.
            command: As typed, such as "replay cut". Commands may share a folder.
            names: The files and subfolders that may be written. A subfolder may hold nothing
                but the command's own files; by default, that goes for the whole folder.
            inputs: Files and folders that are read, and so are never replaced.
            recognise: Names the files of an earlier output that has no manifest.
        """
        if folder.exists() and not folder.is_dir():
            raise InputError(
                f"{folder}: a file of this name exists, and the output is a folder. "
                "Choose another name."
            )
        return cls(folder, command, names, list(inputs), recognise)

    @classmethod
    def files(
        cls,
        path: Path,
        sidecar: Path | None,
        command: str,
        *,
        inputs: Iterable[Path] = (),
        recognise: Recogniser = list,
    ) -> "Output":
        """One file, or one folder of frames, with a file beside it.

        Args:
            path: Where to write. In the draft it is `draft / path.name`.
            sidecar: The file beside it, if there is one.
            command: As typed. Only the same command may replace the output.
            inputs: Files and folders that are read, and so are never replaced.
            recognise: Names the files of an earlier output that has no manifest.
        """
        check_writable(path)
        names = [path.name, *([sidecar.name] if sidecar else [])]
        return cls(path.parent, command, names, list(inputs), recognise, sidecar=names[-1])

    def __post_init__(self) -> None:
        for name in self.names:
            check_writable(self.root / name)
            if Path(name).suffix and (self.root / name).is_dir():
                raise InputError(
                    f"{self.root / name}: a folder of this name exists. Choose another name."
                )
        check_writable(self._manifest)
        self._replaceable()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder, whose contents become the output if the block succeeds."""
        with self._staging() as draft:
            try:
                with needing_room(self.root):
                    yield draft
                    written = {name: checksum(draft / name) for name in files_in(draft)}
                    files = {quote(os.fsencode(name)): value for name, value in written.items()}
                    Manifest(command=self.command, files=files).save(draft / self._manifest.name)
            except InputError as error:
                # The user knows the output's name, and not the draft's.
                shown = str(self.root / "_").removesuffix("_")
                error.args = (str(error).replace(f"{draft}{os.sep}", shown),)
                raise
            # Again, since files may have been added or edited during a long run.
            verified, unverified = self._replaceable(written)
            with writing(self.root):
                replace_files(self.root, draft, self._manifest.name, verified, unverified)

    @property
    def _manifest(self) -> Path:
        name = self.sidecar or self.command.replace(" ", "-")
        return self.root / f"{_MANIFEST_PREFIX}{name}"

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        """Its name is the same in every run, so a run removes what a killed one left."""
        root = Path(os.path.realpath(self.root))
        # A new folder is made beside its place, so that it appears in one step.
        parent = root if self.sidecar or root.is_dir() else root.parent
        staging = parent / f"{PARTIAL_PREFIX}{key(root.name, self._manifest.name)}"
        with writing(self.root):
            staging.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                lock = FileLock(staging / "lock").acquire(blocking=False)
            except Timeout as error:
                raise InputError(
                    f"{self.root / self.names[0]}: another run is writing it. "
                    "Wait, or choose another output."
                ) from error
        try:
            with lock:
                with writing(self.root):
                    shutil.rmtree(staging / "new", ignore_errors=True)
                    (staging / "new").mkdir()
                yield staging / "new"
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _replaceable(self, written: Iterable[str] = ()) -> tuple[list[str], list[str]]:
        """Return the earlier output's files, with and without a checksum, or raise."""
        self._protect_inputs(self.names)
        listed = self._listed()
        unverified = [] if listed else self._recognised()
        own = {*listed, *unverified}
        in_the_way = [*self._present(), *filter(self._exists, written)]
        for name in own:
            if self.sidecar and (other := Path(name).parts[0]) not in self.names:
                raise InputError(
                    f"{self.root / self.names[0]}: would replace {self.sidecar}, which describes "
                    f"{other}. Choose a name that differs before the suffix."
                )
        self._protect_inputs(own)
        if foreign := [name for name in in_the_way if name not in own]:
            raise InputError(self._describe_foreign(foreign))
        if edited := [name for name in listed if not self._is_unchanged(name, listed[name])]:
            others = f", as were {len(edited) - 1} more" if edited[1:] else ""
            raise InputError(
                f"{self.root / edited[0]}: was changed after `veilcam {self.command}` wrote it"
                f"{others}. Move away what you changed, or choose another output."
            )
        return list(listed), unverified

    def _listed(self) -> dict[str, str]:
        """The checksums of those of this command's files that are still there."""
        if not self._manifest.exists():
            return {}
        command, files = self._read(self._manifest)
        if files and command != self.command:
            raise InputError(
                f"{self.root / min(files)}: the output would replace this file, which is from "
                f"`veilcam {command}`. Choose a name that differs before the suffix."
            )
        return files

    def _read(self, path: Path) -> tuple[str, dict[str, str]]:
        manifest = Manifest.load(path)
        files = {
            unquote(name, errors="surrogateescape"): value for name, value in manifest.files.items()
        }
        return manifest.command, {name: files[name] for name in files if self._exists(name)}

    def _recognised(self) -> list[str]:
        names = []
        with suppress(InputError):
            names = [
                name for name in self.recognise() if self._exists(name) and self._is_file(name)
            ]
        for path in self.root.glob(f"{_MANIFEST_PREFIX}*") if names else ():
            with suppress(InputError):
                if not self._read(path)[1].keys().isdisjoint(names):
                    return []  # another command's
        return list(dict.fromkeys(names))

    def _present(self) -> Iterator[str]:
        """The files at or below `names`, less hidden and system files, which are left alone."""
        for name in self.names:
            if (self.root / name).is_dir():
                for file in files_in(self.root / name, hidden=False):
                    if Path(file).name.lower() not in _LITTER:
                        yield Path(name, file).as_posix()
            elif (self.root / name).exists():
                yield name

    def _protect_inputs(self, names: Iterable[str]) -> None:
        places = {(self.root / name).resolve() for name in names}
        first = self.root / self.names[0]
        for source in filter(Path.exists, self.inputs):
            # On a disk that ignores case, one file has many names.
            same = first.exists() and first.samefile(source)
            if same or not places.isdisjoint([source.resolve(), *source.resolve().parents]):
                raise InputError(
                    f"{first}: writing here would replace the input {source}. "
                    "Choose another output."
                )

    def _exists(self, name: str) -> bool:
        return is_inside(name) and (self.root / name).exists()

    def _is_file(self, name: str) -> bool:
        """A link is written through only if it is the output itself."""
        path = self.root / name
        return path.is_file() and (name in self.names or not path.is_symlink())

    def _is_unchanged(self, name: str, expected: str) -> bool:
        with writing(self.root / name):
            return self._is_file(name) and checksum(self.root / name) == expected

    def _describe_foreign(self, names: Sequence[str]) -> str:
        name, maker = Path(names[0]), f"`veilcam {self.command}`"
        if folder := next((parent for parent in self.names if Path(parent) in name.parents), None):
            return (
                f"{self.root / folder}: holds other files, such as {name.relative_to(folder)}, "
                f"which {maker} did not write, or which was changed since. "
                "Move them away, or choose a new or empty folder."
            )
        return (
            f"{self.root / name}: the output would replace this file, and {maker} did not write "
            "it, or it was changed since. Move it away, or choose another output."
        )
