"""Turn the document of an older baseline into today's, one version at a time.

Each upgrade is a pure function of the document. A new field with a default, or a new check, needs none.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from askew.arrays import Array, ensure

Document: TypeAlias = dict[str, Any]
ReadArray: TypeAlias = Callable[[Document], Array]


def upgraded(baseline: Document, version: int, read: ReadArray) -> Document:
    """`read` gives the array that an entry of the document refers to."""
    ensure(version >= 1)
    for upgrade in _UPGRADES[version - 1 :]:
        baseline = upgrade(baseline, read)
    return baseline


def _from_version_1(baseline: Document, read: ReadArray) -> Document:
    fitted = baseline["fitted"]
    fitted = fitted | {"model": _with_checks(fitted["model"], read), "is_named": baseline["is_named"]}
    return {"fitted": fitted, "profile": baseline["profile"]}


def _with_checks(model: Document, read: ReadArray) -> Document:
    """Version 1 kept the placeholders and the spelling of the default method inside its statistical views."""
    if model["name"] == "groups":
        return model | {"models": [_with_checks(inner, read) for inner in model["models"]]}
    if model["name"] != "auto":
        return model
    views, cut = model["views"], model["cut"]
    padded = read(views["cells"]["margins"]["codes"]).tolist() if views["cells"] else []
    codes = {name: list(filter(math.isfinite, some)) for name, some in zip(views["names"], padded, strict=True)}
    checks = [
        {"name": "spelling", "cut": cut, "vocabularies": views["vocabularies"]},
        {"name": "placeholders", "cut": cut, "codes": codes},
        {"name": "slips", "profiles": _precisions(views, read)},
        {"name": "numbers", **_views(views)},
    ]
    return {"name": "auto", "cut": cut, "checks": checks}


def _precisions(views: Document, read: ReadArray) -> Document:
    """Each column's decimal places, where it had a fixed number of them."""
    grids = read(views["cells"]["habits"]["grid"]).ravel().tolist() if views["cells"] else []
    return {name: {"decimals": round(math.log10(g))} for name, g in zip(views["names"], grids, strict=True) if g > 0}


def _views(views: Document) -> Document:
    """The statistical views, with their fields under today's names."""
    views = _renamed(views, vocabularies="levels", islands="clusters", switches="binary")
    if views["cells"] is None:
        return views
    cells = _renamed(views["cells"], habits="support", customs="exempt", asked="context_given")
    contexts = [_renamed(c, straight="transformed", plain="scaled", use_plain="use_scaled") for c in cells["contexts"]]
    return views | {"cells": cells | {"contexts": contexts}}


def _renamed(document: Document, **names: str) -> Document:
    return {names.get(key, key): value for key, value in document.items()}


_UPGRADES = [_from_version_1]
