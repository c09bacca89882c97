"""Dalang's models as scikit-learn estimators. Each keeps its fitted `dalang.Model` in `model_`."""

from dalang.sklearn.nets import NetClassifier, NetRegressor
from dalang.sklearn.skipped import SKIPPED_CHECKS
from dalang.sklearn.tables import TableClassifier, TableRegressor

__all__ = ["SKIPPED_CHECKS", "NetClassifier", "NetRegressor", "TableClassifier", "TableRegressor"]
