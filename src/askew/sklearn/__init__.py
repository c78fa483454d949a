"""scikit-learn estimators, with scikit-learn's signs and defaults."""

from askew.impacts.estimators import OutlierClipper, TwoModels, WithoutOutliers
from askew.sklearn.dbscan import DBSCAN
from askew.sklearn.detector import OutlierDetector
from askew.sklearn.isolation_forest import IsolationForest
from askew.sklearn.lof import LocalOutlierFactor

__all__ = [
    "DBSCAN",
    "IsolationForest",
    "LocalOutlierFactor",
    "OutlierClipper",
    "OutlierDetector",
    "TwoModels",
    "WithoutOutliers",
]
