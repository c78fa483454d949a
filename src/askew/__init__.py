"""Find the outliers in a table or time series, and see why each is odd."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askew.errors import AskewError as AskewError
    from askew.errors import AskewWarning as AskewWarning
    from askew.methods.dbscan import DBSCAN as DBSCAN
    from askew.methods.iqr import IQR as IQR
    from askew.methods.isolation_forest import IsolationForest as IsolationForest
    from askew.methods.zscore import ZScore as ZScore
    from askew.result import Result as Result
    from askew.verbs.scan import scan as scan

__version__ = "0.1.0"

# Each name is imported on first use, so that importing askew costs next to nothing.
_HOMES = {
    "AskewError": "errors",
    "AskewWarning": "errors",
    "DBSCAN": "methods.dbscan",
    "IQR": "methods.iqr",
    "IsolationForest": "methods.isolation_forest",
    "Result": "result",
    "ZScore": "methods.zscore",
    "scan": "verbs.scan",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "sklearn":
        return import_module("askew.sklearn")
    if name not in _HOMES:
        raise AttributeError(f"module 'askew' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"askew.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__", "sklearn"]
