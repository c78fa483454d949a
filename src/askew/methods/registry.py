"""Methods by name. Each is imported when first asked for."""

from dataclasses import fields
from importlib import import_module
from typing import Any

from askew import wording
from askew.errors import AskewError, suggest
from askew.methods.protocol import Method

CLASSES = {
    "auto": "auto.Auto",
    "iqr": "iqr.IQR",
    "zscore": "zscore.ZScore",
    "mad": "mad.MAD",
    "esd": "esd.ESD",
    "dbscan": "dbscan.DBSCAN",
    "isolation-forest": "isolation_forest.IsolationForest",
    "knn": "knn.KNN",
    "lof": "lof.LOF",
    "mahalanobis": "mahalanobis.Mahalanobis",
    "discords": "discords.Discords",
}
MODELS = {
    "auto": "auto.AutoModel",
    "fences": "fences.Fences",
    "groups": "groups.Grouped",
    "nothing": "whole_rows.Nothing",
    "dbscan": "dbscan.DensityModel",
    "isolation-forest": "isolation_forest.ForestModel",
    "knn": "knn.NeighbourModel",
    "lof": "lof.FactorModel",
    "mahalanobis": "mahalanobis.DistanceModel",
    "log": "logs.model.LogModel",
    "series": "series.continuation.Continuation",
    "driven series": "series.driven.Driven",
}
"""The models that a baseline file may name."""


def method_class(name: str) -> Any:
    if name not in CLASSES:
        raise AskewError(f'Unknown method "{name}". {suggest(name, CLASSES, "methods")}')
    return imported(CLASSES[name])


def imported(path: str) -> Any:
    module, _, attribute = path.rpartition(".")
    return getattr(import_module(f"askew.methods.{module}"), attribute)


def settings_of(name: str) -> list[str]:
    return [field.name for field in fields(method_class(name))]


def resolve(method: object) -> Method:
    """A method from its name, its class or itself."""
    if isinstance(method, str):
        method = method_class(method)
    if isinstance(method, type) and issubclass(method, Method):
        method = method()
    if not isinstance(method, Method):
        raise AskewError(
            f"method must be one of askew's methods or its name ({wording.listed(CLASSES, 'or', 20)}), not {method!r}."
        )
    return method
