"""The fixture `device`: CUDA if there is any, and always a stand-in for it.

The stand-in's tensors say that they are on the `meta` device, and keep their values on the CPU.
As on CUDA, they cannot become arrays or meet the CPU's tensors. It finds tensors that are made on
the wrong device, and says nothing of CUDA's kernels.
"""

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

CPU, META = torch.device("cpu"), torch.device("meta")
aten = torch.ops.aten
TAKE_CPU_INDICES = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class Elsewhere(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = held.shape, held.stride(), held.storage_offset()
        with torch.inference_mode(False):  # or a view could not share its base's version
            self = cls._make_wrapper_subclass(cls, *layout, dtype=held.dtype, device=META)
        self.held = held.resolve_conj()
        return self

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return run(func, args, kwargs or {})


def run(func, args, kwargs):
    checked = (args[0], args[2:]) if func.overloadpacket in TAKE_CPU_INDICES else (args, kwargs)
    tensors = [leaf for leaf in tree_leaves(checked) if isinstance(leaf, torch.Tensor)]
    moved = any(isinstance(leaf, Elsewhere) for leaf in tree_leaves((args, kwargs)))
    left = any(tensor.device == CPU and tensor.ndim for tensor in tensors)
    if moved and left and func is not aten.copy_.default:
        raise RuntimeError(f"{func} was given tensors on two devices")
    if kwargs.get("device"):
        moved, kwargs = kwargs["device"] == META, kwargs | {"device": CPU}
    held_args, held_kwargs = tree_map_only(Elsewhere, lambda tensor: tensor.held, (args, kwargs))
    result = func(*held_args, **held_kwargs)
    if func.overloadpacket.__name__.endswith("_"):
        return args[0]
    return tree_map_only(torch.Tensor, Elsewhere, result) if moved else result


class Operators(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return run(func, args, kwargs or {})


class Literals(TorchFunctionMode):
    """On `meta`, torch drops the values of a list before any operator sees them."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor):
            like = args[0].device if func is torch.Tensor.new_tensor else None
            if kwargs.get("device", like) == META:
                return func(*args, **kwargs | {"device": CPU}).to(META)
        return func(*args, **kwargs)


@pytest.fixture
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    return torch.device("cuda")


@pytest.fixture(params=["stand-in", "cuda"])
def device(request, monkeypatch):
    if request.param == "cuda":
        yield request.getfixturevalue("cuda")
        return
    autocast = torch.autocast  # which refuses `meta`
    monkeypatch.setattr(torch, "autocast", lambda _, *args, **keys: autocast("cpu", *args, **keys))
    with Literals(), Operators():
        yield META
