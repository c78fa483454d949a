"""scikit-learn estimators, with scikit-learn's signs and defaults."""

from askew.sklearn.dbscan import DBSCAN
from askew.sklearn.detector import OutlierDetector
from askew.sklearn.isolation_forest import IsolationForest

__all__ = ["DBSCAN", "IsolationForest", "OutlierDetector"]
