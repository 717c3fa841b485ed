"""`fit`, `select` and `deepest_logistic` as scikit-learn estimators, for a response of two classes."""

from mislogit.runtime.extras import require

require("sklearn", "mislogit.sklearn")

from mislogit.sklearn.deepest import DeepestClassifier
from mislogit.sklearn.logistic import LogisticRegression
from mislogit.sklearn.selector import GICSelector

__all__ = ["DeepestClassifier", "GICSelector", "LogisticRegression"]
