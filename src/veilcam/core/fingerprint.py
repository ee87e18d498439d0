"""Digests that tell one version of a user's optic or attacker from another."""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numpy as np

from veilcam.core.keys import SOURCE, file_digest, key

_STDLIB = Path(sysconfig.get_path("stdlib"))
_SCRIPTS = ("__main__", "__mp_main__")
_CLASS_BOOKKEEPING = ("_abc_impl", "model_config")


def fingerprint(value: object) -> str:
    """Return a digest of data or code that is the same in every run of an unchanged program.

    Arrays count by content. Functions and classes count by their bytecode and by the globals that
    they read, since a notebook has no source file, and by the files that they import. What a
    library defines counts by name.
    """
    return key(_content(value, {}))


def source_digests(kind: type) -> list[str]:
    """Return the digests of the packages or modules that define a class, scripts aside."""
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    packages -= {"veilcam", "pydantic", *sys.stdlib_module_names, *_SCRIPTS}
    return sorted(file_digest(file) for name in packages for file in _source_files(name))


def _content(value: object, seen: dict[int, tuple[object, str]]) -> object:
    """Reduce `value` to plain values. `seen` holds the digest of each object met so far."""
    if value is None or isinstance(value, int | float | complex | str | bytes | Path):
        return repr(value)
    torch = sys.modules.get("torch")  # without it there are no tensors, and core must not load it
    if torch and isinstance(value, torch.Tensor):
        raw = value.detach().cpu().to_dense().contiguous().flatten().view(torch.uint8)
        return str(value.dtype), tuple(value.shape), hashlib.sha256(raw.numpy().data).hexdigest()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if id(value) not in seen:
        seen[id(value)] = value, "cycle"  # holding the value keeps its id from being used again
        parts = [str(_content(part, seen)) for part in _parts(value)]
        seen[id(value)] = value, key(sorted(parts) if isinstance(value, set | frozenset) else parts)
    return seen[id(value)][1]


def _parts(value: object) -> list[object]:
    match value:
        case dict():
            return list(value.items())
        case list() | tuple() | set() | frozenset():
            return list(value)
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case ModuleType():
            own = not _in_library(getattr(value, "__file__", None))
            package = value.__name__.partition(".")[0]
            files = {*_source_files(package), *_imported_files([package])} if own else set()
            return [value.__name__, sorted(map(file_digest, files))]
        case FunctionType() if not _in_library(value.__code__.co_filename):
            names = sorted(set(_globals_read(value.__code__)) & value.__globals__.keys())
            read = [value.__globals__[name] for name in names]
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # not assigned yet
                    read.append(cell.cell_contents)
            imported = _imports(value.__code__, value.__globals__.get("__package__") or "")
            read += sorted(map(file_digest, _imported_files(imported)))
            return [value.__code__, value.__defaults__, value.__kwdefaults__, read]
        case type():
            module = sys.modules.get(value.__module__)
            importable = hasattr(module, value.__name__) and value.__module__ not in _SCRIPTS
            if importable and _in_library(getattr(module, "__file__", None)):
                return [value.__module__, value.__name__]
            members = {
                name: member
                for name, member in sorted(vars(value).items())
                if inspect.isfunction(member)
                or not (name.startswith("__") or name in _CLASS_BOOKKEEPING)
            }
            return [value.__name__, value.__bases__, members]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
    with suppress(Exception):  # such as an open file, which has no state to compare
        if wrapped := getattr(value, "__wrapped__", None):
            return [wrapped]
        if isinstance(value, FunctionType):
            return [value.__module__, value.__qualname__]
        return [value.__reduce_ex__(2)]
    return [type(value).__name__]


def _globals_read(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_read(constant)


def _imports(code: CodeType, package: str = "") -> Iterator[str]:
    """Yield the top-level names that code imports. A relative import stands for `package`."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            is_relative = steps[place - 2].argval  # the import's number of leading dots
            yield (package if is_relative else step.argval).partition(".")[0]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports(constant, package)


def _imported_files(names: Iterable[str]) -> set[Path]:
    """Find the user's own packages and modules, and what those modules import, running none."""
    files: set[Path] = set()
    pending = list(names)
    while pending:
        with suppress(ImportError, ValueError, OSError, SyntaxError):  # the import itself will say
            if not (spec := find_spec(pending.pop())):
                continue
            for folder in spec.submodule_search_locations or ():
                files.update(() if _in_library(folder) else Path(folder).rglob("*.py"))
            own = spec.has_location and not _in_library(spec.origin)
            if own and (file := Path(str(spec.origin))) not in files:
                files.add(file)
                pending += _imports(compile(file.read_bytes(), file, "exec"))
    return files


def _in_library(file: str | None) -> bool:
    if file is None or file.startswith("<frozen"):
        return True
    path = Path(file)
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(installed) or any(path.is_relative_to(root) for root in (SOURCE, _STDLIB))


def _source_files(name: str) -> list[Path]:
    """Return a whole package, or a lone module with the modules beside it that it imports from."""
    module = sys.modules.get(name)
    if folders := getattr(module, "__path__", None):
        return [file for folder in folders for file in Path(folder).rglob("*.py")]
    if not (file := getattr(module, "__file__", None)) or not Path(file).is_file():
        return []
    files = [Path(file)]
    for value in list(vars(module).values()):
        with suppress(TypeError, OSError):  # built in, or no code at all
            files.append(Path(inspect.getfile(value)))
    return [found for found in set(files) if found.parent == files[0].parent and found.is_file()]
