"""Running a model whose one layer is a Mixture or a Detector."""
