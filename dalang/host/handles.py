"""Model, Learner and Table as a Python program holds them."""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

from dalang.data.table import frames
from dalang.data.table.table import Table as Columns
from dalang.data.table.table import is_text
from dalang.host import foreign, labels
from dalang.host.arguments import holds_rows
from dalang.host.binding import function_of, own_border, read_field
from dalang.host.border import HANDLES, Handle, is_standard
from dalang.host.methods import LearnerMethods, ModelMethods, TableMethods
from dalang.host.table_html import table_html
from dalang.interp.binding.parameters import HOST_ANNOTATIONS, Accepts, Mismatch, accepts
from dalang.interp.binding.registry import REGISTRY
from dalang.interp.interpreter import running
from dalang.interp.values import generic
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import Stream, Value, equal, type_name

if TYPE_CHECKING:
    import pandas
    import polars


class _Value(Handle):
    """What the three share. A copy is the same object, as it is in a script."""

    __slots__ = ()

    def __init__(self, value: object) -> None:
        self._border = own_border()
        with running(self._border.context):
            self.core = self._border.to_script(value)
            if self.type_name == "Table" and holds_rows(self.core):
                self.core = REGISTRY["table"].function(self.core)
        if type_name(self.core) != self.type_name:
            raise TypeError(f"cannot make a {self.type_name} of {describe(self.core)}")

    def __repr__(self) -> str:
        return show(self.core)

    def __eq__(self, other: object) -> bool:
        return equal(self.core, other.core, 0.0) if isinstance(other, Handle) else NotImplemented

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Model(ModelMethods, _Value):
    """A network with all that it needs to predict and to go on learning.

    It never changes: `fit`, `learn_one` and `compile` give a new Model. Every builtin that takes
    a Model first is a method. Get one from a function such as `fit_table` or `load_model`.
    """

    __slots__ = ()

    if TYPE_CHECKING:  # which must not take every misspelt name for a field
        components: Any
        explained_variance: Any
    else:

        def __getattr__(self, name: str) -> Any:
            """Its fields, each as a copy."""
            if name.startswith("_") or name not in generic.field_names(self.core):
                raise AttributeError(f"this Model has no `{name}`", name=name, obj=self)
            found = read_field(self, name)
            return labels.restored(self.core, found) if name == "classes" else found

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *generic.field_names(self.core)})

    def with_params(self, params: Sequence[Mapping[str, Any]]) -> "Model":
        """Give the Model with other weights, which have the form and the shapes of `params`."""
        border = self._border
        with running(border.for_method()):
            changed = generic.with_field(self.core, "params", border.to_script(params))
        model: Model = border.to_host(changed)
        return model

    def to_jax(self, proba: bool = False) -> tuple[Callable[[Any, Any], Any], dict[str, Any]]:
        """Give `forward` and `params`, where `forward(params, X)` is `predict` as a pure function.

        It works under `jax.jit`, `jax.grad` and `jax.vmap`, and with the `params` of any later
        snapshot of the model. `params["layers"]` has the weights, as `with_params` takes them.
        `params["fixed"]` has the scaling and the statistics, whose gradient is 0.

        Args:
            proba: Whether it is `predict_proba` instead.
        """
        from dalang.host import jax_form  # loaded with any Model, but not for a Table

        with running(self._border.for_method()):
            return jax_form.of(self.core, proba)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model file, so it outlasts a release as that does."""
        from dalang.nn import files  # loaded with any Model, but not for a Table

        with tempfile.TemporaryDirectory() as folder:
            files.save_model(self.core, path := Path(folder, "model"), _require_standard)
            return _unpickle_model, (path.read_bytes(),)


class Learner(LearnerMethods, _Value):
    """A Model that trains on a thread of its own. Get one from `Model.start_learner`.

    Every builtin that takes a Learner first is a method. It is stopped at the end of a `with`
    block, or else when Python exits.
    """

    __slots__ = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __hash__(self) -> int:
        return id(self.core)

    def __reduce__(self) -> NoReturn:
        raise pickle.PicklingError("a Learner cannot be pickled, but its snapshot() can")


class Table(TableMethods, _Value):
    """Named columns of numbers, Bools or text. `Table(data)` copies a frame, or a dict of columns.

    It never changes. `table["name"]` is a column, a loop takes its rows as dicts, and every
    builtin that takes a Table first is a method.
    """

    __slots__ = ()

    @property
    def shape(self) -> tuple[int, int]:
        """How many rows and columns it has."""
        return len(self), len(self.core.columns)

    def __len__(self) -> int:
        return int(self.core.height)

    def __getitem__(self, column: str) -> Any:
        if not isinstance(column, str):
            raise TypeError("a Table takes a column's name; for rows, use head() or to_pandas()")
        return read_field(self, column)

    def __contains__(self, column: object) -> bool:
        return column in self.core.columns

    def __iter__(self) -> Iterator[dict[str, Any]]:
        yield from self.core.rows()

    def to_pandas(self) -> "pandas.DataFrame":
        """Give a copy as a pandas frame."""
        import pandas

        return pandas.DataFrame(dict(self.core.columns), copy=True)

    def to_polars(self) -> "polars.DataFrame":
        """Give a copy as a Polars frame, with nulls where cells are missing."""
        # Polars keeps NumPy's memory where it can.
        own = {name: c if is_text(c) else c.copy() for name, c in self.core.columns.items()}
        return frames.to_polars(Columns(own))

    def _repr_html_(self) -> str:
        return table_html(self.core)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.core,)


def _require_standard(function: Any) -> bool:
    """Refuse now what could not be unpickled later."""
    if is_standard(function.name, function.function):
        return True
    raise pickle.PicklingError(
        f"this Model holds your function `{function.name}`, and a pickle holds no code: "
        "use save_model, and hand the function to load_model"
    )


def _unpickle_model(content: bytes) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model")).write_bytes(content)
        model: Model = function_of(REGISTRY["load_model"])(path)
    return model


def _host_annotation(cls: Any) -> Accepts | None:
    """What `dalang.Model`, a DataFrame or an Iterator means on a host builtin's parameter."""
    if cls in HANDLES.values():
        return _of_type(cls.type_name, lambda core: core)
    if cls is Iterator:
        return accepts(Stream)
    if cls is foreign.loaded_class("pandas", "DataFrame"):
        return _of_type("Table", lambda core: Table(core).to_pandas())
    if cls is foreign.loaded_class("polars", "DataFrame"):
        return _of_type("Table", lambda core: Table(core).to_polars())
    return None


def _of_type(name: str, then: Callable[[Any], Any]) -> Accepts:
    """By name, since the class of a Model is not to be had without JAX."""

    def convert(value: Value) -> Any:
        if type_name(value) != name:
            raise Mismatch
        return then(value)

    return Accepts(f"a {name}", convert)


HANDLES.update(Model=Model, Learner=Learner, Table=Table)
HOST_ANNOTATIONS.append(_host_annotation)
