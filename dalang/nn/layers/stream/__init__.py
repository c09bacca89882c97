"""The layer of the stream models: several predictors, mixed by how well each has done lately."""
