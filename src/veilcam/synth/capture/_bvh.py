"""Reading a Biovision hierarchy (BVH) file, and its forward kinematics."""

import codecs
import re
from dataclasses import dataclass, field

import numpy as np

from veilcam.core.errors import InputError
from veilcam.synth._geometry import Array, rotation

END_SITE = "End Site"

_KEYWORD = re.compile(
    r"[ \t]*(?:(ROOT|JOINT)[ \t]+([^{\r\n]*)|(End[ \t]+Site)\b[^{\r\n]*|(OFFSET)((?:\s+[^\s}]+){3})"
    r"|(CHANNELS)\s+\d+((?:\s+[XYZ](?:position|rotation|scale))*)|([{}]))",
    re.IGNORECASE,
)
_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
_FRAME_S = (1e-4, 1.0)


@dataclass
class Node:
    """A joint, or the end of a chain. Parents come before their children."""

    name: str
    parent: int  # -1 for the root
    offset: Array = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)  # in lower case, such as "zrotation"


@dataclass(frozen=True, eq=False)
class Recording:
    """A skeleton in motion, in the file's own axes and unit."""

    nodes: list[Node]
    frame_s: float
    positions: Array  # (frames, nodes, 3)
    axes: Array  # (frames, nodes, 3, 3)

    def lineage(self, index: int) -> list[int]:
        """The node, its parent, and so on up to the root."""
        links = [index]
        while (parent := self.nodes[links[-1]].parent) >= 0:
            links.append(parent)
        return links

    def at_rest(self, index: int) -> Array:
        """Where the node is when no joint is turned."""
        return np.sum([self.nodes[link].offset for link in self.lineage(index)], axis=0)

    def distance(self, first: int, second: int) -> float:
        """The usual distance between two nodes."""
        between = self.positions[:, first] - self.positions[:, second]
        return float(np.median(np.linalg.norm(between, axis=-1)))


def read_bvh(content: bytes) -> Recording:
    """Parse a file's bytes. An `InputError` gives the cause, and leaves the name to the caller."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    if "HIERARCHY" not in text[:1000].upper():
        raise InputError("it does not begin with HIERARCHY, so it is not BVH")
    if not (motion := _MOTION.search(text)):
        raise InputError("it has no MOTION section with Frames and Frame Time")
    nodes = _hierarchy(text[: motion.start()])
    frames, frame_s = int(motion[1]), float(_numbers(motion[2], "Frame Time")[0])
    if not _FRAME_S[0] <= frame_s <= _FRAME_S[1]:
        raise InputError(f"its Frame Time is {frame_s:g}, not {_FRAME_S[0]:g} to {_FRAME_S[1]:g} s")
    values = _numbers(text[motion.end() :], "MOTION")
    width = sum(len(node.channels) for node in nodes)
    # Some exporters count the frames wrongly by one.
    if not width or values.size % width or abs(values.size // width - frames) > 1:
        raise InputError(f"it has {values.size} values for {frames} frames of {width} channels")
    if values.size < 2 * width:
        raise InputError("it has fewer than two frames")
    return Recording(nodes, frame_s, *_forward_kinematics(nodes, values.reshape(-1, width)))


def _numbers(text: str, section: str) -> Array:
    try:
        values = np.array(text.split(), dtype=float)
    except ValueError:
        raise InputError(f"its {section} holds something that is not a number") from None
    if not (np.abs(values) < 1e12).all():
        raise InputError(f"its {section} holds a number that is not finite")
    return values


def _hierarchy(text: str) -> list[Node]:
    nodes: list[Node] = []
    inside = [-1]
    for match in _KEYWORD.finditer(text):
        joint, name, end, has_offset, offset, has_channels, channels, brace = match.groups()
        if joint or end:
            own_name = name.rpartition(":")[2].strip() if joint else END_SITE  # no namespace
            nodes.append(Node(own_name, inside[-1]))
        elif brace == "{":
            inside.append(len(nodes) - 1)
        elif inside[-1] < 0:
            raise InputError("the braces of its HIERARCHY do not match")
        elif has_offset:
            nodes[inside[-1]].offset = _numbers(offset, "OFFSET")
        elif has_channels:
            nodes[inside[-1]].channels = channels.lower().split()
        else:
            inside.pop()
    if len(inside) > 1:
        raise InputError("the braces of its HIERARCHY do not match")
    return nodes


def _forward_kinematics(nodes: list[Node], values: Array) -> tuple[Array, Array]:
    positions = np.zeros((len(nodes) + 1, len(values), 3))  # the last row is the root's parent
    axes = np.tile(np.eye(3), (len(nodes) + 1, len(values), 1, 1))
    columns = iter(values.T)
    for index, node in enumerate(nodes):
        shift, order, angles_deg = np.tile(node.offset, (len(values), 1)), "", []
        for channel, column in zip(node.channels, columns, strict=False):
            if channel.endswith("position"):
                shift[:, "xyz".index(channel[0])] = column
            elif channel.endswith("rotation"):
                order += channel[0]
                angles_deg.append(column)
        # Position channels replace the offset in most files, and add to it in a few.
        if node.parent >= 0 and np.abs(shift).sum(-1).mean() < 0.5 * np.abs(node.offset).sum():
            shift += node.offset
        carried = axes[node.parent]
        positions[index] = positions[node.parent] + np.einsum("fij,fj->fi", carried, shift)
        axes[index] = carried @ rotation(order, np.transpose(angles_deg)) if order else carried
    return positions[:-1].swapaxes(0, 1), axes[:-1].swapaxes(0, 1)
