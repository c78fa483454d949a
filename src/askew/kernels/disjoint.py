"""Union-find on an array of parents. A set's root is its lowest member."""

from askew.arrays import Codes
from askew.kernels.jit import helper, kernel


@helper
def find(parent: Codes, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@helper
def unite(parent: Codes, a: int, b: int) -> None:
    a, b = find(parent, a), find(parent, b)
    parent[max(a, b)] = min(a, b)


@kernel
def merge(parent: Codes, a: Codes, b: Codes) -> None:
    """Unite each a[i] with b[i], then point every item at its root. Items whose parent is -1 are left out."""
    for at in range(len(a)):
        unite(parent, a[at], b[at])
    for item in range(len(parent)):
        if parent[item] >= 0:
            parent[item] = parent[parent[item]]
