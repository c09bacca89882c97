"""The methods that come from the registry. Type checkers and editors read methods.pyi instead."""

from dalang.builtins.models.model_type import FIELDS
from dalang.data.table.table import Table
from dalang.host.binding import with_methods
from dalang.nn.model.model import Model
from dalang.nn.online.background.learner import Learner

ModelMethods = with_methods("ModelMethods", Model, FIELDS)
LearnerMethods = with_methods("LearnerMethods", Learner)
TableMethods = with_methods("TableMethods", Table)
