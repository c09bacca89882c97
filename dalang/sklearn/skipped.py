"""The checks of scikit-learn's `check_estimator` that these estimators cannot pass, and why."""

_BY_BATCHES = "a weighted row and a repeated one fall into different batches and held-out folds"

SKIPPED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": _BY_BATCHES,
    "check_sample_weight_equivalence_on_sparse_data": _BY_BATCHES,
    "check_methods_subset_invariance": "it allows 1e-7, and one row rounds otherwise in 32 bits",
}
"""As `check_estimator` takes them for `expected_failed_checks`."""
