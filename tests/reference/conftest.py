import pytest

# What a newcomer types, and what must be among the first three hits.
EVERYDAY_PHRASES = {
    "missing values": "drop_missing fill_missing",
    "missing data": "drop_missing fill_missing",
    "remove nan": "drop_missing",
    "normalize": "docs/training.md#scaling",
    "standardise": "docs/training.md#scaling",
    "regularization": "docs/training.md#losses-and-penalties",
    "time series": "fit_series",
    "saving a model": "save_model",
    "for loop": "docs/language.md#statements",
    "define a function": "docs/language.md#functions",
    "load a CSV file": "read_csv",
    "train a neural network": "fit",
    "early stopping": "docs/training.md#validation-and-early-stopping",
    "learning rate schedule": "docs/training.md#learning-rates",
    "overfitting": "dropout_layer",
    "split data into train and test": "train_test_split",
    "k-fold cross validation": "cross_validate",
    "hyperparameter tuning": "tune",
    "feature importance": "importance",
    "confusion matrix": "confusion_matrix",
    "plot the loss": "plot_history",
    "image classification": "cnn_classifier",
    "convolution": "conv2d_layer",
    "LSTM": "lstm_layer",
    "batch normalization": "batch_norm_layer",
    "one hot encoding": "one_hot",
    "anomaly detection": "anomaly_detector",
    "online learning": "learn_one",
    "concept drift": "stream_classifier",
    "dimensionality reduction": "incremental_pca",
    "join two tables": "merge",
    "removing duplicates": "unique",
    "moving average": "rolling",
    "standard deviation": "std",
    "random numbers": "rand",
    "matrix multiplication": "docs/language.md#operators",
    "dataframe": "table",
    "how do I use a GPU?": "docs/hardware.md#gpus",
    "tabular data": "fit_table",
    "confidence intervals": "predict_interval",
    "rest api": "docs/serving.md",
    "unit tests": "docs/editors.md#testing",
    "dataset too big for ram": "docs/large-data.md",
    "add a column": "docs/files.md#tables",
    "loss is nan": "docs/training.md#losses-and-penalties",
}


@pytest.fixture
def misses():
    """For a search that names the hits of each phrase, the everyday phrases that it fails."""

    def of(search):
        found = zip(EVERYDAY_PHRASES, search(list(EVERYDAY_PHRASES)), strict=True)
        hits = {phrase: names[:3] for phrase, names in found}
        return {p: hits[p] for p in hits if not set(EVERYDAY_PHRASES[p].split()) <= set(hits[p])}

    return of
