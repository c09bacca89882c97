"""The methods that come from the registry. Type checkers and editors read methods.pyi instead."""

from dalang.host.binding import with_methods

ModelMethods = with_methods("Model")
LearnerMethods = with_methods("Learner")
TableMethods = with_methods("Table")
