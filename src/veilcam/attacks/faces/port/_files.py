"""Read dlib's model files.

An integer is a byte that holds its length and sign, then its magnitude, lowest byte first. A real
number is two integers: a mantissa and a power of two. A tensor's values are plain float32.
"""

import math
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights

_LENGTH, _NEGATIVE = 0x0F, 0x80
_CONVOLUTION, _AFFINE, _BATCH_NORM = b"\x01\x05con_4", b"\x01\x07affine_", b"\x01\x07bn_con2"
_LINEAR = b"\x01\x04fc_2"
_LAYER = re.compile(b"|".join([_CONVOLUTION, _AFFINE, _BATCH_NORM, _LINEAR]))


def packaged_models() -> Path | None:
    """The folder of the `face_recognition_models` package's files, if it is installed."""
    package = find_spec("face_recognition_models")  # importing it would need pkg_resources
    return Path(package.origin).parent / "models" if package and package.origin else None


def read_integers(file: Path) -> np.ndarray:
    """Every number of a file that holds only integers."""
    data, starts, place = file.read_bytes(), [], 0
    end = len(data)
    while place < end:
        starts.append(place)
        place += 1 + (data[place] & _LENGTH)
    octets, first = np.frombuffer(data, np.uint8), np.array(starts)
    heads, values = octets[first], np.zeros(len(first), np.int64)
    for byte in range(int((heads & _LENGTH).max())):
        longer = (heads & _LENGTH) > byte
        values[longer] |= octets[first[longer] + 1 + byte].astype(np.int64) << 8 * byte
    return np.where(heads & _NEGATIVE, -values, values)


def as_reals(pairs: np.ndarray) -> np.ndarray:
    """Mantissas and exponents, which alternate along the last axis, as numbers."""
    return np.ldexp(pairs[..., ::2], pairs[..., 1::2].astype(np.int32)).astype(np.float32)


def read_layers(file: Path) -> list[nn.Module]:
    """A network's layers that have weights, in order, each joined with its normalisation."""
    reader, layers = _Reader(file.read_bytes()), list[nn.Module]()
    while found := _LAYER.search(reader.data, reader.place):
        reader.place = found.end()
        if found[0] == _CONVOLUTION:
            layers.append(convolution := _convolution(reader))
        elif found[0] == _LINEAR:
            outputs, inputs = reader.integers(2)
            layers.append(linear := nn.Linear(inputs, outputs, bias=False, device="meta"))
            linear.weight = nn.Parameter(reader.tensor().view(inputs, outputs).T)
        else:
            _fold_normalisation(convolution, reader, batch_norm=found[0] == _BATCH_NORM)
    return layers


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.place = data, 0

    def integers(self, count: int) -> list[int]:
        values = []
        for _ in range(count):
            head, first = self.data[self.place], self.place + 1
            self.place = first + (head & _LENGTH)
            magnitude = int.from_bytes(self.data[first : self.place], "little")
            values.append(-magnitude if head & _NEGATIVE else magnitude)
        return values

    def tensor(self) -> Tensor:
        _version, *shape = self.integers(5)
        values = np.frombuffer(self.data, "<f4", math.prod(shape), self.place)
        self.place += values.nbytes
        return torch.from_numpy(values.astype(np.float32))


def _convolution(reader: _Reader) -> nn.Conv2d:
    values = reader.tensor()
    filters, side, _, stride, _, padding, _ = reader.integers(7)
    weight = values[:-filters].view(filters, -1, side, side)
    layer = nn.Conv2d(weight.shape[1], filters, side, stride, padding, device="meta")
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(values[-filters:])
    return layer


def _fold_normalisation(layer: nn.Conv2d, reader: _Reader, batch_norm: bool) -> None:
    gain, offset = reader.tensor().chunk(2)
    mean, variance, epsilon = torch.zeros_like(gain), torch.ones_like(gain), 0.0
    if batch_norm:
        reader.integers(10)  # the shapes of the gain and the offset
        _batch_mean, _batch_scale, mean, variance = (reader.tensor() for _ in range(4))
        reader.integers(10)  # two counters and four rates of training
        epsilon = math.ldexp(*reader.integers(2))
    layer.weight, layer.bias = fuse_conv_bn_weights(
        layer.weight, layer.bias, mean, variance, epsilon, gain, offset
    )
