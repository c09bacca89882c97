"""The Learner: a model that trains on a thread of its own."""
