"""Things that can be named: optics, attackers, models and tasks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from importlib.metadata import entry_points
from typing import Any, TypeVar

from veilcam.core.errors import InputError

Item = TypeVar("Item")

BUILT_IN = "built-in"

# What was registered at run time, by entry point group. Other processes are sent a copy.
REGISTERED: defaultdict[str, dict[str, Any]] = defaultdict(dict)


class Registry(Mapping[str, Item]):
    """The built-in items of one kind, those registered at run time, and installed plugins.

    A plugin is imported only when it is looked up, so a broken one troubles only its users.
    """

    def __init__(
        self,
        kind: str,
        built_in: Callable[[], Mapping[str, Item]],
        check: Callable[[str, Any], Item],
    ) -> None:
        """Make a registry.

        Args:
            kind: Such as "optic". Plugins are the entry points of the group `veilcam.optics`.
            built_in: Gives veilcam's own items by name. It is called on first use.
            check: Takes a name and what was registered under it, and returns the item. It raises
                `InputError` for anything that is not usable.
        """
        self.kind, self.group = kind, f"veilcam.{kind}s"
        self._load_built_in, self._check = built_in, check

    @cached_property
    def built_in(self) -> Mapping[str, Item]:
        return self._load_built_in()

    def register(self, name: str, item: Any) -> None:
        """Let `name` stand for `item`, in place of whatever was registered under it before."""
        if name in self.built_in or not re.fullmatch(r"[\w.-]+", name):
            raise InputError(
                f"{self.kind} {name!r}: give a free name of letters, digits, dots and dashes."
            )
        REGISTERED[self.group][name] = self._check(name, item)

    def __getitem__(self, name: str) -> Item:
        for known in (self.built_in, REGISTERED[self.group]):
            if name in known:
                return known[name]
        points = {point.value: point for point in entry_points(group=self.group, name=name)}
        if not points:
            raise InputError(
                f"{self.kind} {name!r} is unknown. Use one of {', '.join(self)}, "
                "register your own, or install the package that provides it."
            )
        if len(points) > 1:
            raise InputError(
                f"{self.kind} {name!r} is both {' and '.join(sorted(points))}. Uninstall one."
            )
        [(target, point)] = points.items()
        try:
            loaded = point.load()
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the plugin {target} does not load ({type(error).__name__}: {error}). "
                "Repair or reinstall its package."
            ) from error
        return self._check(name, loaded)

    def origin(self, name: str) -> str:
        """Return "built-in", "registered", or "plugin" and its package. It imports nothing."""
        if name in self.built_in:
            return BUILT_IN
        if name in REGISTERED[self.group]:
            return "registered"
        points = entry_points(group=self.group, name=name)
        packages = {point.dist.name if point.dist else point.module for point in points}
        return f"plugin {' and '.join(sorted(packages))}"

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in list(self)

    def __iter__(self) -> Iterator[str]:
        plugins = sorted(entry_points(group=self.group).names)
        return iter(dict.fromkeys([*self.built_in, *REGISTERED[self.group], *plugins]))

    def __len__(self) -> int:
        return sum(1 for _ in self)
