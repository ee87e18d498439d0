"""Which tensors of an ONNX graph are computed from which."""

from collections.abc import Collection, Iterator
from graphlib import TopologicalSorter

from onnx import GraphProto, NodeProto

_READ_ONLY_A_SHAPE = {"Shape", "Size", "RandomNormalLike", "RandomUniformLike", "EyeLike"}
_SHAPED_BY_VALUES = {
    *("NonZero", "Unique", "Compress", "NonMaxSuppression", "If", "Loop"),
    *("StringSplit", "StringNormalizer"),
}


def dominators(graph: GraphProto, among: Collection[str]) -> dict[str, frozenset[str]]:
    """Return each tensor that depends on the values of the inputs, from the inputs on.

    With each come those of `among` that lie on every path to it from an input. It is a function
    of any one of those alone.
    """
    makers = {name: node for node in graph.node for name in node.output if name}
    weights = {tensor.name for tensor in graph.initializer}
    found = {entry.name: frozenset[str]() for entry in graph.input if entry.name not in weights}
    reads = {name: set(_read_by(node)) for name, node in makers.items()}
    telling_shapes: set[str] = set()
    for name in TopologicalSorter(reads).static_order():
        if name not in makers:
            continue
        sources = reads[name] & found.keys()
        if sources & telling_shapes or (sources and makers[name].op_type in _SHAPED_BY_VALUES):
            telling_shapes.add(name)
        elif makers[name].op_type in _READ_ONLY_A_SHAPE:
            continue
        paths = [found[source] | ({source} if source in among else set()) for source in sources]
        if paths:
            found[name] = frozenset.intersection(*paths)
    in_file_order = dict.fromkeys([*(entry.name for entry in graph.input), *makers])
    return {name: found[name] for name in in_file_order if name in found}


def nearest_parents(graph: GraphProto, tensors: Collection[str]) -> dict[str, str]:
    """Return, for each of `tensors` that is a function of another alone, the last such other."""
    above = dominators(graph, tensors)
    return {
        name: max(above[name], key=lambda parent: len(above[parent]))
        for name in tensors
        if above.get(name)
    }


def _read_by(node: NodeProto) -> Iterator[str]:
    """The branches of `If` and the body of a loop read outer tensors without listing them."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for graph in (attribute.g, *attribute.graphs):
            read = {output.name for output in graph.output}
            read |= {name for inner in graph.node for name in _read_by(inner)}
            own = {entry.name for entry in graph.input}
            yield from read - own - {name for inner in graph.node for name in inner.output}
