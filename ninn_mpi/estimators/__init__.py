"""The rules as scikit-learn estimators."""
