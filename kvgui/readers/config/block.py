"""A piece of a layer while it is being read: what it stores, and its tensors by name."""

from msgspec import Struct

from kvgui.domain.stores import Store
from kvgui.domain.weights import Role


class Tensor(Struct, frozen=True):
    """`count` matrices of one shape; the name is what quantization configs match."""

    name: str
    role: Role
    rows: int
    columns: int = 1
    count: int = 1

    @property
    def parameters(self) -> int:
        return self.rows * self.columns * self.count


class Block(Struct, frozen=True):
    stores: list[Store] = []
    tensors: list[Tensor] = []

    def __add__(self, other: "Block") -> "Block":
        return Block(self.stores + other.stores, self.tensors + other.tensors)
