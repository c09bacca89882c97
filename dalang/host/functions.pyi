# Written from the registry by `python -m dalang.host.stub`. Do not edit.
# fmt: off
# ruff: noqa

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias

from numpy import float64
from numpy.typing import ArrayLike, NDArray

from dalang.data.figures.figure import Figure
from dalang.host.border import Handle
from dalang.host.handles import Learner, Model, Table

class _Frame(Protocol):  # pandas' or Polars'; a host need have neither
    @property
    def columns(self) -> Any: ...

class _Sparse(Protocol):  # SciPy's
    def toarray(self) -> Any: ...

_Rows: TypeAlias = Table | _Frame | Mapping[str, Any] | Sequence[Mapping[str, Any]]

__all__ = [
    "print",
    "help",
    "type",
    "length",
    "string",
    "number",
    "equal",
    "assert_",
    "error",
    "exit",
    "script_args",
    "script_dir",
    "now",
    "clock",
    "sleep",
    "append",
    "map",
    "filter",
    "zip",
    "take",
    "collect",
    "reverse",
    "contains",
    "index_of",
    "isin",
    "keys",
    "values",
    "split",
    "join",
    "replace",
    "trim",
    "upper",
    "lower",
    "matches",
    "extract",
    "extract_all",
    "zeros",
    "ones",
    "eye",
    "linspace",
    "shape",
    "rows",
    "cols",
    "reshape",
    "flatten",
    "transpose",
    "hstack",
    "vstack",
    "stack",
    "vector",
    "sort",
    "argsort",
    "where",
    "find",
    "any",
    "all",
    "unique",
    "counts",
    "cumsum",
    "diff",
    "lag",
    "rolling",
    "windows",
    "one_hot",
    "abs",
    "sign",
    "sqrt",
    "exp",
    "log",
    "log10",
    "sin",
    "cos",
    "tan",
    "atan2",
    "isnan",
    "floor",
    "ceil",
    "round",
    "clip",
    "sum",
    "prod",
    "mean",
    "median",
    "std",
    "var",
    "quantile",
    "min",
    "max",
    "argmin",
    "argmax",
    "dot",
    "norm",
    "inv",
    "det",
    "svd",
    "corr",
    "seed",
    "rand",
    "randn",
    "randi",
    "permutation",
    "choice",
    "read_csv",
    "read_rows",
    "read_chunks",
    "write_csv",
    "read_parquet",
    "write_parquet",
    "read_excel",
    "list_sheets",
    "read_arff",
    "read_json",
    "write_json",
    "parse_json",
    "to_json",
    "read_npy",
    "write_npy",
    "read_npz",
    "read_mat",
    "read_text",
    "read_lines",
    "write_text",
    "file_exists",
    "list_files",
    "table",
    "columns",
    "select",
    "drop",
    "drop_missing",
    "head",
    "describe",
    "to_matrix",
    "parse_dates",
    "date_parts",
    "format_dates",
    "merge",
    "sort_by",
    "rename",
    "fill_missing",
    "group_by",
    "resample",
    "pivot",
    "unpivot",
    "train_test_split",
    "plot",
    "scatter",
    "histogram",
    "bar",
    "heatmap",
    "image",
    "plot_importance",
    "plot_dependence",
    "save_plot",
    "show",
    "plot_history",
    "plot_roc",
    "plot_precision_recall",
    "plot_calibration",
    "plot_stream",
    "plot_anomalies",
    "he_init",
    "xavier_init",
    "glorot_uniform_init",
    "relu",
    "prelu",
    "leaky_relu",
    "elu",
    "gelu",
    "silu",
    "sigmoid",
    "tanh",
    "softplus",
    "softmax",
    "mse",
    "mae",
    "huber",
    "cross_entropy",
    "binary_cross_entropy",
    "grad",
    "gradient_check",
    "param",
    "backward",
    "optimizer_step",
    "dense_layer",
    "dropout_layer",
    "activation_layer",
    "prelu_layer",
    "batch_norm_layer",
    "layer_norm_layer",
    "residual_layer",
    "flatten_layer",
    "reshape_layer",
    "repeat_layer",
    "add_layer",
    "concat_layer",
    "conv1d_layer",
    "conv2d_layer",
    "conv_transpose2d_layer",
    "maxpool_layer",
    "avgpool_layer",
    "global_pool_layer",
    "flip_layer",
    "shift_layer",
    "brightness_layer",
    "noise_layer",
    "picture_layer",
    "rnn_layer",
    "lstm_layer",
    "gru_layer",
    "embedding_layer",
    "custom_layer",
    "model_layer",
    "pca_layer",
    "gate_layer",
    "bins_layer",
    "bags_layer",
    "select_layer",
    "ensemble_layer",
    "sequential",
    "mlp_classifier",
    "mlp_regressor",
    "summary",
    "cnn_classifier",
    "resnet_classifier",
    "rnn_classifier",
    "rnn_regressor",
    "transformer_classifier",
    "input_node",
    "connect",
    "graph",
    "freeze",
    "unfreeze",
    "cut",
    "add_head",
    "load_weights",
    "pretrained",
    "fit",
    "compile",
    "predict",
    "predict_proba",
    "predict_class",
    "evaluate",
    "predict_interval",
    "accuracy",
    "precision",
    "recall",
    "f1",
    "roc_auc",
    "average_precision",
    "log_loss",
    "confusion_matrix",
    "rmse",
    "r2",
    "fit_table",
    "fit_series",
    "forecast",
    "backtest",
    "fit_images",
    "plot_forecast",
    "cross_validate",
    "importance",
    "partial_dependence",
    "tune",
    "save_model",
    "load_model",
    "export_onnx",
    "sgd",
    "adam",
    "muon",
    "adamw",
    "nadam",
    "adamax",
    "adagrad",
    "rmsprop",
    "adadelta",
    "ftrl",
    "online_newton",
    "step_decay",
    "cosine_decay",
    "one_cycle",
    "reduce_on_plateau",
    "stream_classifier",
    "stream_regressor",
    "forget",
    "learn_one",
    "predict_one",
    "advance",
    "reset_state",
    "prequential",
    "start_learner",
    "submit",
    "snapshot",
    "status",
    "stop",
    "pause",
    "resume",
    "swap",
    "anomaly_detector",
    "detect",
    "score_one",
    "incremental_pca",
    "autoencoder",
    "forecaster",
    "encode",
    "decode",
    "reconstruction_error",
    "relative_layer",
    "absolute_layer",
    "read_video",
    "read_audio",
    "read_image",
    "read_images",
    "spectrogram",
    "attention",
    "attention_layer",
    "cross_attention_layer",
    "positional_layer",
    "transformer_layer",
]

def print(
    *items: Any,
) -> None:
    """Write values to standard output, with spaces between them and a new line after.

    Args:
        items: Any values.

    Returns:
        Nothing.
    """

def help(
    name: Any = None,
) -> None:
    """Print a builtin's reference, the builtins that match a word, or the whole index.

    Args:
        name: A builtin, its name, or a word to search for. Leave it out for the index. For
            any other value, the builtins that speak of its type are listed.

    Returns:
        Nothing.
    """

def type(
    value: Any,
) -> str:
    """Name the type of a value.

    Args:
        value: Any value.

    Returns:
        A String such as "Number", "Vector", "Matrix", "List", "Record" or "Model".
    """

def length(
    value: Any,
) -> float:
    """Count the items of a value.

    Args:
        value: A Vector, List, String or Record. Of a Matrix, Array or Table, the rows
            count.

    Returns:
        The count. For all but a Record, this is how many turns `for x in value` takes.
    """

def string(
    value: Any,
) -> str:
    """Turn a value into the text that `print` would write.

    Args:
        value: Any value.

    Returns:
        A String.
    """

def number(
    text: str | float | bool | Sequence[str | float | bool | None],
) -> Any:
    """Read a Number from text.

    Args:
        text: A String such as "2.5" or "-1e3"; spaces around it are ignored. A Bool gives 0
            or 1. A List of them, such as a Table's column, gives a Vector, with NaN for
            `none`.

    Returns:
        The Number. Text that is not a number is an error.
    """

def equal(
    a: Any,
    b: Any,
    tolerance: float = 0,
) -> bool:
    """Tell whether two values have the same shape and content.

    Args:
        a: Any value.
        b: Any value.
        tolerance: How far apart two numbers may lie and still count as the same.

    Returns:
        One Bool, where `==` on arrays gives one for each element.
    """

def assert_(
    condition: bool,
    message: str = 'assertion failed',
) -> None:
    """Stop with an error unless a condition holds.

    If it is a comparison, `all` of one, or a call of `equal`, the error shows both sides.

    Args:
        condition: What must be true.
        message: The error's text.

    Returns:
        Nothing.
    """

def error(
    message: str,
) -> None:
    """Stop with an error, which `try` can catch.

    Args:
        message: The error's text.

    Returns:
        It does not return.
    """

def exit(
    status: int = 0,
) -> None:
    """End the script. `catch` does not stop this, but `finally` blocks run.

    Args:
        status: The exit status of the process; 0 means success.

    Returns:
        It does not return.
    """

def script_args(
) -> list[Any]:
    """Give the words that follow the script's name on the command line.

    Returns:
        A List of Strings.
    """

def script_dir(
) -> str:
    """Give the folder of the running script, to find the files that lie beside it.

    Returns:
        An absolute path, as a String. For code that has no file, it is the current folder.
    """

def now(
) -> float:
    """Give the date and time, by the computer's clock.

    Returns:
        Seconds since 1970 in UTC, as `parse_dates` gives them.
    """

def clock(
) -> float:
    """Read a clock that never goes back, for timing.

    Returns:
        Seconds since an arbitrary moment; only differences mean anything.
    """

def sleep(
    seconds: float,
) -> None:
    """Wait, after sending on everything printed so far.

    Args:
        seconds: How long to wait.

    Returns:
        Nothing.
    """

def append(
    xs: Any,
    x: Any,
) -> Any:
    """Add one item at the end.

    Args:
        xs: A List or Vector, or a Matrix to which a row is added.
        x: The item. Anything but a Number or Bool turns `[]` into a List.

    Returns:
        The longer value. `xs` itself is unchanged, so write `xs = append(xs, x)`.
    """

def map(
    xs: Any,
    f: Callable[..., Any],
) -> Any:
    """Call a function on each item, and gather the results.

    Args:
        xs: Anything that `for … in` can loop over.
        f: A function of one item.

    Returns:
        A Vector if `xs` is an array and every result is a Number or Bool; a Stream that
        works as it is read if `xs` is a Stream; otherwise a List.
    """

def filter(
    xs: Any,
    f: Callable[..., Any],
) -> Any:
    """Keep the items that pass a test.

    Args:
        xs: A List, Vector, String or Stream; or a Matrix, Array or Table, whose rows are
            tested.
        f: A function of one item that gives true or false.

    Returns:
        The items that passed, in a value of the same type. A Stream is tested as it is
        read.
    """

def zip(
    first: Any,
    *others: Any,
) -> Any:
    """Pair up the items of several values, place by place.

    Args:
        first: Anything that `for … in` can loop over.
        others: More of them. All but Streams must have the same length.

    Returns:
        A List of Lists. If any is a Stream, a Stream of Lists that ends with the shortest.
    """

def take(
    xs: Any,
    n: int,
) -> Any:
    """Keep the first few items.

    Args:
        xs: A List, Vector, String or Stream; or a Matrix, Array or Table, whose rows are
            taken.
        n: How many to keep. If there are fewer, all are kept.

    Returns:
        A value of the same type. Reading a taken Stream moves the original on by as much.
    """

def collect(
    stream: Any,
) -> Any:
    """Read all the items of a Stream into a List.

    Args:
        stream: A Stream, or anything else that `for … in` can loop over.

    Returns:
        A List. A Stream gives each item once, so it is empty afterwards.
    """

def reverse(
    xs: Any,
) -> Any:
    """Put the items in the opposite order.

    Args:
        xs: A List, Vector or String; or a Matrix, Array or Table, whose rows are reversed.

    Returns:
        A value of the same type.
    """

def contains(
    xs: Any,
    item: Any,
) -> bool:
    """Tell whether an item is present.

    Args:
        xs: A List or Vector, whose items are compared as `equal` does; a Matrix, whose rows
            are; a String, searched for a piece of text; or a Record or Table, searched for
            a name.
        item: What to look for.

    Returns:
        A Bool.
    """

def index_of(
    xs: Any,
    items: Any,
    default: float | None = None,
) -> Any:
    """Find where an item first occurs, or where each of several does.

    Args:
        xs: A List or Vector; a Matrix, searched for a row; or a String, searched for text.
        items: One item, or a List or Vector of items.
        default: The Number to give for an item that is absent. Without it, that is an
            error.

    Returns:
        An index, or a Vector of indices.
    """

def isin(
    x: Any,
    values: Any,
) -> Any:
    """Tell which elements are among some values.

    Args:
        x: A Number, an array, a String or a List of Strings.
        values: The Numbers or Strings to look for. NaN or `none` finds what is missing.

    Returns:
        Bools, in the shape of `x`.
    """

def keys(
    record: Any,
) -> list[str]:
    """List the names of a value's fields.

    Args:
        record: A Record, or another value with fields, such as a Table or Model.

    Returns:
        A List of Strings, in the order of the fields.
    """

def values(
    record: Any,
) -> list[Any]:
    """List what a value's fields hold.

    Args:
        record: A Record, or another value with fields, such as a Table.

    Returns:
        A List, in the order of `keys`.
    """

def split(
    text: str | Sequence[str | None],
    separator: str | None = None,
    *,
    part: int | None = None,
) -> Any:
    """Cut a String into parts.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays
            `none`.
        separator: What lies between the parts. "" gives the single characters. Left out,
            any run of spaces, tabs and line ends separates.
        part: The index of the one part to keep; -1 is the last.

    Returns:
        A List of Strings; with `part`, a String, or `none` if there are too few. For a
        List, a List of those results.
    """

def join(
    items: Sequence[Any],
    separator: str = '',
) -> str:
    """Put items together into one String. To join Tables, use `merge`.

    Args:
        items: A List or Vector. Items that are not Strings appear as `print` writes them.
        separator: What goes between the items.

    Returns:
        A String.
    """

def replace(
    text: str | Sequence[str | None],
    old: str,
    new: str,
    *,
    regex: bool = False,
) -> Any:
    """Replace every occurrence of one piece of text with another.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays
            `none`.
        old: The text to look for, exactly as written; not empty.
        new: The text to put in its place.
        regex: Whether `old` is a regular expression, as in `matches`. In `new`, `$1` is
            then its first group, `$0` the whole match and `$$` a dollar sign.

    Returns:
        The changed String, or a List of them.
    """

def trim(
    text: str | Sequence[str | None],
) -> Any:
    """Remove the spaces, tabs and line ends around a String.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays
            `none`.

    Returns:
        The text without them. Those inside it stay.
    """

def upper(
    text: str | Sequence[str | None],
) -> Any:
    """Turn letters into capitals.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays
            `none`.

    Returns:
        The text in upper case.
    """

def lower(
    text: str | Sequence[str | None],
) -> Any:
    """Turn capitals into small letters.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays
            `none`.

    Returns:
        The text in lower case.
    """

def matches(
    text: str | Sequence[str | None],
    pattern: str,
) -> Any:
    """Tell whether text holds a match of a regular expression.

    Args:
        text: A String, or a List of them such as a Table's column.
        pattern: A regular expression. Write it as a raw string, `r"\\d{4}"`, so that its
            backslashes and braces stay as they are. `^` and `$` tie it to the start and the
            end, and `(?i)` makes it ignore case.

    Returns:
        A Bool, or a Vector of Bools that is false for `none`.
    """

def extract(
    text: str | Sequence[str | None],
    pattern: str,
    group: int | None = None,
) -> Any:
    """Take the first match of a regular expression out of text.

    Args:
        text: A String, or a List of them such as a Table's column.
        pattern: A regular expression, as in `matches`.
        group: Which part in round brackets to take, counted from 1; 0 is the whole match.
            Left out, it is 1 if the pattern has such a part.

    Returns:
        A String, or `none` if there is no match; for a List, a List of those.
    """

def extract_all(
    text: str | Sequence[str | None],
    pattern: str,
) -> Any:
    """Take every match of a regular expression out of text.

    Args:
        text: A String, or a List of them such as a Table's column, where `none` stays
            `none`.
        pattern: A regular expression, as in `matches`.

    Returns:
        A List of the whole matches, which do not overlap; for a List, a List of those.
    """

def zeros(
    *dims: int | Sequence[int],
) -> Any:
    """Make an array of zeros.

    Args:
        dims: The size along each axis, one by one or in a Vector. One size gives a Vector.

    Returns:
        A Vector, Matrix or Array.
    """

def ones(
    *dims: int | Sequence[int],
) -> Any:
    """Make an array of ones.

    Args:
        dims: The size along each axis, one by one or in a Vector. One size gives a Vector.

    Returns:
        A Vector, Matrix or Array.
    """

def eye(
    n: int,
) -> Any:
    """Make an identity Matrix: ones on the diagonal, zeros elsewhere.

    Args:
        n: The number of rows, and of columns.

    Returns:
        An n x n Matrix.
    """

def linspace(
    first: Any,
    last: Any,
    count: int = 100,
) -> Any:
    """Make evenly spaced numbers between two ends, both included.

    Args:
        first: The first Number.
        last: The last Number.
        count: How many to make.

    Returns:
        A Vector.
    """

def shape(
    x: Any,
) -> Any:
    """Give the size along each axis.

    Args:
        x: A Number, array, Table, List or String.

    Returns:
        A Vector of sizes, which is empty for a Number.
    """

def rows(
    x: Any,
) -> float:
    """Count the rows, which in a set of data are the samples.

    Args:
        x: An array, Table or List. Each element of a Vector counts as a row.

    Returns:
        The size of the first axis.
    """

def cols(
    x: Any,
) -> float:
    """Count the columns.

    Args:
        x: An array, Table or List. A Vector or List counts as one column.

    Returns:
        The size of the second axis.
    """

def reshape(
    x: Any,
    *dims: int | Sequence[int],
) -> Any:
    """Lay the same elements out in another shape, row by row.

    Args:
        x: A Number or an array.
        dims: The new sizes, one by one or in a Vector. One of them may be -1, which stands
            for whatever size makes the count come out.

    Returns:
        An array of that shape.
    """

def flatten(
    x: Any,
) -> Any:
    """Put all the elements into one Vector, row by row.

    Args:
        x: A Number or an array.

    Returns:
        A Vector.
    """

def transpose(
    x: Any,
    axes: Sequence[int] | None = None,
) -> Any:
    """Swap rows and columns, or put an Array's axes in another order.

    Args:
        x: A Number or an array. A Vector becomes a one-column Matrix, as with `x'`.
        axes: The old axes in their new order. Left out, the last two are swapped.

    Returns:
        An array with the same elements.
    """

def hstack(
    *parts: Any,
) -> Any:
    """Concatenate arrays side by side, as `[A, B]` does.

    Args:
        parts: Numbers and Vectors, or matrices with the same number of rows; or one List of
            them.

    Returns:
        One longer Vector, or a Matrix with all their columns.
    """

def vstack(
    *parts: Any,
) -> Any:
    """Concatenate arrays or Tables one above the other, as `[A; B]` does.

    Args:
        parts: Vectors, which count as rows, or arrays whose rows have one shape; Tables
            with the same columns, among which a Record counts as a row; or one List of
            them.

    Returns:
        An array or a Table with all their rows. Tables' columns are matched by name.
    """

def stack(
    *parts: Any,
) -> Any:
    """Join arrays of one shape along a new first axis.

    Args:
        parts: Numbers or arrays that all have the same shape, or one List of them.

    Returns:
        An array with one more axis, whose row i is part i.
    """

def vector(
    items: Any,
) -> Any:
    """Turn a List of Numbers into a Vector.

    Args:
        items: A List or Stream of Numbers or Bools. A Vector comes back as it is.

    Returns:
        A Vector.
    """

def sort(
    x: Any,
    descending: bool = False,
    axis: int | None = None,
) -> Any:
    """Put elements in order.

    Args:
        x: An array, or a List of Numbers or of Strings.
        descending: Whether the greatest comes first.
        axis: The axis to sort along. Left out, it is the last, which sorts each row of a
            Matrix; but a Matrix of one column is sorted downwards.

    Returns:
        The sorted array, with any NaN last; for Strings a List, in the order of their
        Unicode code points, with any `none` last.
    """

def argsort(
    x: Any,
    descending: bool = False,
    axis: int | None = None,
) -> Any:
    """Give the indices that would put elements in order.

    Args:
        x: An array, or a List of Numbers or of Strings.
        descending: Whether the index of the greatest comes first.
        axis: The axis to sort along, as in `sort`.

    Returns:
        Indices, in the shape of `x`. Equal elements keep their order, and missing ones come
        last.
    """

def where(
    condition: Any,
    a: Any,
    b: Any,
) -> Any:
    """Choose between two values, element by element.

    Args:
        condition: A Bool or an array of Bools.
        a: What to take where the condition is true: a Number or an array; or a String, a
            List of Strings or `none`.
        b: What to take elsewhere. All three broadcast together.

    Returns:
        A Number or an array; for text, a String or a List of Strings.
    """

def find(
    mask: Any,
) -> Any:
    """Give the indices at which a mask is true.

    Args:
        mask: An array of Bools.

    Returns:
        For a Vector, a Vector of indices. For more axes, a Matrix with a row for each true
        element and a column for each axis.
    """

def any(
    mask: Any,
    axis: int | None = None,
) -> Any:
    """Tell whether at least one element is true.

    Args:
        mask: A Bool, or an array or List of Bools.
        axis: The axis to look along, as in `sum`. Left out, all elements are used.

    Returns:
        A Bool, or an array of Bools without that axis. It is false for no elements.
    """

def all(
    mask: Any,
    axis: int | None = None,
) -> Any:
    """Tell whether every element is true.

    Args:
        mask: A Bool, or an array or List of Bools.
        axis: The axis to look along, as in `sum`. Left out, all elements are used.

    Returns:
        A Bool, or an array of Bools without that axis. It is true for no elements.
    """

def unique(
    x: Any,
    by: str | Sequence[str] | None = None,
) -> Any:
    """Give each distinct element once, or drop the duplicate rows of a Table.

    Args:
        x: An array, a List of Numbers or of Strings, or a Table.
        by: For a Table, the column or columns to compare. Left out, all are compared.

    Returns:
        A sorted Vector, or a sorted List of Strings, where a missing element (NaN or
        `none`) comes last, once. For a Table, the first row of each kind, in the Table's
        own order.
    """

def counts(
    x: _Rows | ArrayLike | _Sparse,
    by: str | Sequence[str] | None = None,
) -> Table:
    """Count how often each value occurs.

    Args:
        x: A Vector, a List of Strings or a Table.
        by: For a Table, the column or columns whose values are counted. Left out, whole
            rows are.

    Returns:
        A Table of each `value`, or each key under its own names, with its `count`. The most
        common comes first, and equally common ones are sorted. Missing values are counted
        too.
    """

def cumsum(
    x: Any,
    axis: int = 0,
) -> Any:
    """Give the running total.

    Args:
        x: An array.
        axis: The axis to run along. The default runs down each column of a Matrix.

    Returns:
        An array of the same shape, each element the sum of all up to it.
    """

def diff(
    x: Any,
    axis: int = 0,
) -> Any:
    """Give the change from each element to the next.

    Args:
        x: An array.
        axis: The axis to run along. The default runs down each column of a Matrix.

    Returns:
        An array that is one shorter along that axis.
    """

def lag(
    v: Any,
    steps: int = 1,
    fill: float | str | None = None,
    *,
    group: _Rows | str | ArrayLike | _Sparse | None = None,
) -> Any:
    """Delay a series, so that each place holds an earlier value.

    Args:
        v: A Vector, a List of Strings, or an array with time along its first axis.
        steps: How many places to delay it.
        fill: What stands in the first places, which have no earlier value. Left out, it is
            0, or `none` for text. Give `nan` to mark them as missing.
        group: What keeps several series apart: a value for each row, or a Table of them.
            Each row then gets an earlier value of its own series.

    Returns:
        A value of the same shape.
    """

def rolling(
    v: ArrayLike | _Sparse,
    window: float | Literal['second', 'minute', 'hour', 'day', 'week'],
    statistic: Literal['mean', 'sum', 'median', 'std', 'var', 'min', 'max', 'count'] = 'mean',
    *,
    min_count: int | None = None,
    time: ArrayLike | _Sparse | None = None,
    group: _Rows | str | ArrayLike | _Sparse | None = None,
) -> Any:
    """Give a moving average, or another statistic of the latest values at each place.

    Args:
        v: A Vector.
        window: How many rows to use, the current one included. With `time`, a length of
            time instead: seconds, or a name such as "day".
        statistic: What to work out. Missing values are left out of it, and "count" counts
            the others.
        min_count: The fewest values that a window needs; with fewer, the result is NaN.
            Left out, it is `window`, or 1 with `time`.
        time: Each row's time in seconds, in any order. A window holds the rows whose time
            is less than `window` before the current row's, or the same as it.
        group: What keeps several series apart: a value for each row, or a Table of them.

    Returns:
        A Vector of the same length.
    """

def windows(
    series: Any,
    length: int,
    horizon: int = 1,
    stride: int = 1,
) -> dict[str, Any]:
    """Cut a series into stretches of the past, each with the steps that follow it.

    Args:
        series: A Vector, or a Matrix with a row for each step and a column for each
            channel.
        length: The steps in each window.
        horizon: How many following steps make up its target.
        stride: The steps from the start of one window to the start of the next.

    Returns:
        A Record `{X, y}`. X is windows x length x channels. y is windows x horizon, with a
        last axis of channels if the series is a Matrix.
    """

def one_hot(
    indices: Any,
    n: int,
) -> Any:
    """Turn class indices into rows of zeros with a single one.

    Args:
        indices: Whole numbers from 0 to n - 1: one, or an array of them.
        n: The number of classes.

    Returns:
        An array with a new last axis of size n.
    """

def abs(
    x: Any,
) -> Any:
    """Drop the sign of each element.

    Args:
        x: A Number or an array.

    Returns:
        The absolute values, in the same shape.
    """

def sign(
    x: Any,
) -> Any:
    """Give -1, 0 or 1 as each element is negative, zero or positive.

    Args:
        x: A Number or an array.

    Returns:
        The signs, in the same shape. NaN stays NaN.
    """

def sqrt(
    x: Any,
) -> Any:
    """Take the square root of each element.

    Args:
        x: A Number or an array.

    Returns:
        The roots, in the same shape. A negative element gives NaN.
    """

def exp(
    x: Any,
) -> Any:
    """Raise e to the power of each element.

    Args:
        x: A Number or an array.

    Returns:
        The powers, in the same shape.
    """

def log(
    x: Any,
) -> Any:
    """Take the natural logarithm of each element.

    Args:
        x: A Number or an array.

    Returns:
        The logarithms, in the same shape. Zero gives -Inf, and a negative element NaN.
    """

def log10(
    x: Any,
) -> Any:
    """Take the base-10 logarithm of each element.

    Args:
        x: A Number or an array.

    Returns:
        The logarithms, in the same shape. Zero gives -Inf, and a negative element NaN.
    """

def sin(
    x: Any,
) -> Any:
    """Take the sine of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The sines, in the same shape.
    """

def cos(
    x: Any,
) -> Any:
    """Take the cosine of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The cosines, in the same shape.
    """

def tan(
    x: Any,
) -> Any:
    """Take the tangent of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The tangents, in the same shape.
    """

def atan2(
    y: Any,
    x: Any,
) -> Any:
    """Give the angle from the positive x axis to the point (x, y).

    Args:
        y: The height: a Number or an array.
        x: The horizontal place; it broadcasts with `y`.

    Returns:
        Radians from -pi to pi.
    """

def isnan(
    x: Any,
) -> Any:
    """Tell which elements are NaN, the mark of a missing number.

    Args:
        x: A Number or an array; or a column of text, where `none` counts as NaN.

    Returns:
        Bools, in the same shape.
    """

def floor(
    x: Any,
) -> Any:
    """Round each element down to a whole number.

    Args:
        x: A Number or an array.

    Returns:
        Whole numbers, in the same shape.
    """

def ceil(
    x: Any,
) -> Any:
    """Round each element up to a whole number.

    Args:
        x: A Number or an array.

    Returns:
        Whole numbers, in the same shape.
    """

def round(
    x: Any,
    digits: int = 0,
) -> Any:
    """Round each element to some decimals, with halves going away from zero.

    Args:
        x: A Number or an array.
        digits: How many decimals to keep. -1 rounds to tens, -2 to hundreds, and so on.

    Returns:
        The rounded numbers, in the same shape.
    """

def clip(
    x: Any,
    low: Any = ...,
    high: Any = ...,
) -> Any:
    """Keep each element within two bounds.

    Args:
        x: A Number or an array.
        low: The least value, or an array of them that broadcasts with `x`.
        high: The greatest value, likewise.

    Returns:
        `x`, with each element outside the bounds replaced by the nearer one. NaN stays NaN.
    """

def sum(
    x: Any,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Add up the elements.

    Args:
        x: A Number, an array or a List of Numbers. Bools count as 0 and 1.
        axis: The axis to add along: in a Matrix, 0 gives a sum for each column and 1 for
            each row. -1 is the last axis. Left out, all elements are added.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is 0.

    Returns:
        A Number, or an array without that axis. The sum of nothing is 0.
    """

def prod(
    x: Any,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Multiply the elements together.

    Args:
        x: A Number, an array or a List of Numbers.
        axis: The axis to multiply along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is 1.

    Returns:
        A Number, or an array without that axis. The product of nothing is 1.
    """

def mean(
    x: Any,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Average the elements.

    Args:
        x: A Number, an array or a List of Numbers; not empty. Bools count as 0 and 1.
        axis: The axis to average along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is
            NaN.

    Returns:
        A Number, or an array without that axis. It is NaN wherever an element is, unless
        those are skipped.
    """

def median(
    x: Any,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Find the middle value, which a few outliers cannot move far.

    Args:
        x: A Number, an array or a List of Numbers; not empty.
        axis: The axis to work along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is
            NaN.

    Returns:
        A Number, or an array without that axis. For an even count it is the mean of the two
        middle values.
    """

def std(
    x: Any,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Measure the spread as the sample standard deviation.

    Args:
        x: An array or a List, of at least two numbers.
        axis: The axis to work along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. With under two numbers left, the result is
            NaN.

    Returns:
        The square root of `var`: a Number, or an array without that axis.
    """

def var(
    x: Any,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Measure the spread as the sample variance.

    Args:
        x: An array or a List, of at least two numbers.
        axis: The axis to work along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. With under two numbers left, the result is
            NaN.

    Returns:
        A Number, or an array without that axis.
    """

def quantile(
    x: Any,
    q: ArrayLike | _Sparse,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Find the value that a given share of the elements lie below.

    Args:
        x: A Number, an array or a List of Numbers; not empty.
        q: The share, from 0 to 1, or a Vector of shares.
        axis: The axis to work along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is
            NaN.

    Returns:
        A Number, or an array without that axis. A Vector of shares adds a first axis.
    """

def min(
    x: Any,
    other: Any = None,
    *,
    axis: int | None = None,
    skip_missing: bool = False,
) -> Any:
    """Find the minimum of an array, or the lesser of two values element by element.

    Args:
        x: A Number, an array or a List of Numbers; not empty.
        other: A Number or an array to compare with; it broadcasts with `x`.
        axis: The axis to search along, as in `sum`. Left out, all elements are searched.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is
            NaN.

    Returns:
        A Number or an array. It is NaN wherever an element is, unless those are skipped.
    """

def max(
    x: Any,
    other: Any = None,
    *,
    axis: int | None = None,
    skip_missing: bool = False,
) -> Any:
    """Find the maximum of an array, or the greater of two values element by element.

    Args:
        x: A Number, an array or a List of Numbers; not empty.
        other: A Number or an array to compare with; it broadcasts with `x`.
        axis: The axis to search along, as in `sum`. Left out, all elements are searched.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is
            NaN.

    Returns:
        A Number or an array. It is NaN wherever an element is, unless those are skipped.
    """

def argmin(
    x: Any,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Find the index of the least element.

    Args:
        x: An array or a List of Numbers; not empty.
        axis: The axis to search along, as in `sum`. Left out, the index is into
            `flatten(x)`.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is
            NaN.

    Returns:
        An index, or an array of them without that axis. The first of equals wins, and a NaN
        wins over any number, as it does in `min`.
    """

def argmax(
    x: Any,
    axis: int | None = None,
    *,
    skip_missing: bool = False,
) -> Any:
    """Find the index of the greatest element.

    Args:
        x: An array or a List of Numbers; not empty.
        axis: The axis to search along, as in `sum`. Left out, the index is into
            `flatten(x)`.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is
            NaN.

    Returns:
        An index, or an array of them without that axis. The first of equals wins, and a NaN
        wins over any number, as it does in `max`.
    """

def dot(
    a: Any,
    b: Any,
) -> Any:
    """Multiply two Vectors element by element and add up the products.

    Args:
        a: A Vector.
        b: A Vector of the same length.

    Returns:
        A Number. For the product of matrices, write `A * B`.
    """

def norm(
    x: Any,
    p: float = 2,
    axis: int | None = None,
) -> Any:
    """Measure the length of a Vector, or of an array's elements taken as one.

    Args:
        x: A Number or an array.
        p: 2 for the straight-line length, 1 for the sum of the absolute values, `inf` for
            the largest of them, or any other order from 1 up.
        axis: The axis to measure along, as in `sum`. Left out, all elements are used, which
            for a Matrix gives the Frobenius norm.

    Returns:
        A Number, or an array without that axis.
    """

def inv(
    matrix: Any,
) -> Any:
    """Invert a square Matrix.

    Args:
        matrix: A square Matrix. One that has no inverse, to the precision of its numbers,
            is an error.

    Returns:
        The Matrix whose product with it is the identity.
    """

def det(
    matrix: Any,
) -> Any:
    """Give the determinant: the factor by which a square Matrix scales volumes.

    Args:
        matrix: A square Matrix.

    Returns:
        A Number, which is 0 up to rounding if the Matrix has no inverse.
    """

def svd(
    matrix: Any,
) -> dict[str, Any]:
    """Split a Matrix into its singular values and vectors.

    Args:
        matrix: An m x n Matrix of finite numbers.

    Returns:
        A Record `{U, S, V}` with `matrix = (U .* S) * V'`. With k the lesser of m and n, S
        is a Vector of k values, largest first, U is m x k and V is n x k.
    """

def corr(
    x: Any,
    y: Any = None,
) -> Any:
    """Measure how closely values follow a straight line together (Pearson's correlation).

    Args:
        x: A Vector or one column; or, without `y`, a Matrix with a row for each sample.
        y: A Vector or one column, of the same length.

    Returns:
        A Number from -1 to 1; or, for a Matrix, the Matrix of correlations between its
        columns. It is NaN where the values are all the same or one is missing.
    """

def seed(
    n: int,
) -> None:
    """Make all later random draws repeatable.

    Args:
        n: Any whole number. The same one gives the same draws on every machine.

    Returns:
        Nothing.
    """

def rand(
    *dims: int | Sequence[int],
    seed: int | None = None,
) -> Any:
    """Draw numbers evenly from 0 up to, but not including, 1.

    Args:
        dims: The size along each axis, one by one or in a Vector. With none, one Number is
            drawn.
        seed: Reseeds the generator first.

    Returns:
        A Number or an array.
    """

def randn(
    *dims: int | Sequence[int],
    seed: int | None = None,
) -> Any:
    """Draw numbers from the normal distribution with mean 0 and standard deviation 1.

    Args:
        dims: The size along each axis, one by one or in a Vector. With none, one Number is
            drawn.
        seed: Reseeds the generator first.

    Returns:
        A Number or an array.
    """

def randi(
    low: int,
    high: int,
    *dims: int | Sequence[int],
    seed: int | None = None,
) -> Any:
    """Draw whole numbers evenly between two ends, both included.

    Args:
        low: The least that can be drawn.
        high: The greatest that can be drawn.
        dims: The size along each axis, one by one or in a Vector. With none, one Number is
            drawn.
        seed: Reseeds the generator first.

    Returns:
        A Number or an array.
    """

def permutation(
    n: int,
    seed: int | None = None,
) -> Any:
    """Put the indices 0 to n - 1 in a random order.

    Args:
        n: How many indices.
        seed: Reseeds the generator first.

    Returns:
        A Vector that holds each index once.
    """

def choice(
    probabilities: ArrayLike | _Sparse,
    seed: int | None = None,
) -> float:
    """Draw one index, each with its own probability.

    Args:
        probabilities: A Vector, or a Matrix of one row, of numbers that are 0 or more. They
            are divided by their sum, so counts or weights will do.
        seed: Reseeds the generator first.

    Returns:
        An index into `probabilities`.
    """

def read_csv(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    decimal: Literal['.', ','] | None = None,
    header: bool | int | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    types: Any = None,
    text: str | Sequence[str] | None = None,
    missing: Any = None,
) -> Table:
    """Read a CSV file as a Table, however it was saved.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        separator: The character between cells; " " stands for any run of spaces.
        decimal: The decimal mark, for a file with only numbers such as `1,234`.
        header: Whether the first row holds the names. If not, they are `c0`, `c1`, … A
            count joins the cells of that many rows into names.
        skip: How many lines stand above the table.
        encoding: For a file that is not in UTF-8, UTF-16 or Windows-1252, such as
            "shift_jis".
        types: A Record that declares columns as "number", "text" or "bool".
        text: The columns to keep just as they are written, which is short for their
            `types`.
        missing: What else stands for a missing value: a Number such as -9999, a String, or
            several of them; or a Record of these by column.

    Returns:
        A Table. A column is a Vector if every cell is a number or missing, else a List of
        Strings.
    """

def read_rows(
    path: str | PathLike[str],
    bad_rows: Literal['error', 'skip'] | Callable[..., Any] = 'error',
    *,
    separator: str | None = None,
    decimal: Literal['.', ','] | None = None,
    header: bool | int | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    types: Any = None,
    text: str | Sequence[str] | None = None,
    missing: Any = None,
) -> Any:
    """Read CSV or JSON Lines from a file or a live feed, one row at a time, in constant
    memory.

    Args:
        path: A local file or a pipe, or "-" for standard input.
        bad_rows: What a row that cannot be read does: "error" stops the script, and "skip"
            reports it on standard error and goes on. A Function is called in the row's
            turn, with a Record of its `line`, its `text` and the `message`.
        separator: As in `read_csv`.
        decimal: As in `read_csv`.
        header: As in `read_csv`.
        skip: As in `read_csv`.
        encoding: As in `read_csv`.
        types: As in `read_csv`. A cell of another type makes a bad row, even in the first.
        text: As in `read_csv`.
        missing: As in `read_csv`.

    Returns:
        A Stream of Records, with a field for each column.
    """

def read_chunks(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    decimal: Literal['.', ','] | None = None,
    header: bool | int | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    types: Any = None,
    text: str | Sequence[str] | None = None,
    missing: Any = None,
) -> Any:
    """Read a CSV, Parquet or .npy file of any size, some thousands of rows at a time.

    Args:
        path: A local file.
        separator: As in `read_csv`.
        decimal: As in `read_csv`.
        header: As in `read_csv`.
        skip: As in `read_csv`.
        encoding: As in `read_csv`.
        types: As in `read_csv`.
        text: As in `read_csv`.
        missing: As in `read_csv`. It is the only option for the other two formats.

    Returns:
        A Stream of Tables, or of arrays, with about two million cells each. Stacked, they
        are what `read_csv`, `read_parquet` or `read_npy` gives. `fit` and `fit_table` take
        it as it is.
    """

def write_csv(
    t: _Rows,
    path: str | PathLike[str],
    *,
    append: bool = False,
) -> None:
    """Write a Table as a CSV file.

    Args:
        t: A Table.
        path: The file to write or replace. A .gz file is compressed, and a .tsv file has
            tabs.
        append: Whether to add the rows to the file, which must have the same columns or be
            new.

    Returns:
        Nothing.
    """

def read_parquet(
    path: str | PathLike[str],
    *,
    missing: Any = None,
) -> Table:
    """Read a Parquet file as a Table.

    Args:
        path: A local file.
        missing: What stands for a missing value, as in `read_csv`. A text column stays
            text.

    Returns:
        A Table. Dates and times become text, ready for `parse_dates`, and durations
        seconds. A column with a whole number that a Number would round (above 2^53) is text
        too.
    """

def write_parquet(
    t: _Rows,
    path: str | PathLike[str],
) -> None:
    """Write a Table as a Parquet file, which is compact and keeps each column's type.

    Args:
        t: A Table.
        path: The file to write or replace.

    Returns:
        Nothing.
    """

def read_excel(
    path: str | PathLike[str],
    sheet: str | int | None = None,
    *,
    header: bool | int | None = None,
    skip: int | None = None,
    decimal: Literal['.', ','] | None = None,
    types: Mapping[Any, Literal['number', 'text', 'bool']] | None = None,
    text: str | Sequence[str] | None = None,
    missing: Any = None,
) -> Table:
    """Read a sheet of an Excel or OpenDocument workbook as a Table.

    Args:
        path: A local .xlsx, .xlsm, .xlsb, .xls or .ods file.
        sheet: Its name, or its place from 0. Without it the first is read, and a note names
            the others.
        header: As in `read_csv`.
        skip: How many of the sheet's rows stand above the table.
        decimal: The decimal mark of numbers that were typed as text, such as `1,234`.
        types: As in `read_csv`.
        text: As in `read_csv`.
        missing: As in `read_csv`.

    Returns:
        A Table. Dates and times become text, ready for `parse_dates`, and durations
        seconds.
    """

def list_sheets(
    path: str | PathLike[str],
) -> list[str]:
    """List the names of a workbook's sheets.

    Args:
        path: A local file that `read_excel` can read.

    Returns:
        A List of Strings, in the order of the tabs. Hidden sheets and charts are left out.
    """

def read_arff(
    path: str | PathLike[str],
    *,
    encoding: str | None = None,
    missing: Any = None,
) -> Table:
    """Read an ARFF file, as Weka and OpenML write them, as a Table.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        encoding: As in `read_csv`.
        missing: What else stands for a missing value than `?`, as in `read_csv`.

    Returns:
        A Table. Numeric attributes are Vectors. Nominal, string and date attributes are
        text, even where the labels are digits.
    """

def read_json(
    path: str | PathLike[str],
    at: str | Sequence[str] | None = None,
    *,
    lines: bool = False,
    encoding: str | None = None,
    types: Mapping[Any, Literal['number', 'text', 'bool']] | None = None,
    missing: Any = None,
) -> Any:
    """Read a JSON or JSON Lines file. A list of objects becomes a Table.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        at: The field to read in place of the whole, or a List of fields inside one another.
        lines: Whether it is JSON Lines even if it has one line or none. A name that ends in
            .jsonl or .ndjson says that too.
        encoding: As in `read_csv`.
        types: As in `read_csv`, such as `{price = "number"}` for numbers that were sent in
            quotes.
        missing: What else stands for a missing value than `null`, as in `read_csv`.

    Returns:
        A Table for a list of objects, or for objects on line after line. Anything else is
        as `parse_json` gives it.
    """

def write_json(
    x: Any,
    path: str | PathLike[str],
    *,
    lines: bool = False,
    indent: int | None = None,
    append: bool = False,
) -> None:
    """Write a value as a JSON or JSON Lines file.

    Args:
        x: Anything that `to_json` takes.
        path: The file to write or replace. A .gz file is compressed.
        lines: Whether to write JSON Lines, with a line for each row of a Table or item of a
            List. A name that ends in .jsonl or .ndjson says that too.
        indent: As in `to_json`. JSON Lines cannot have it.
        append: Whether to add JSON Lines to the end of the file, which is made if it is not
            there.

    Returns:
        Nothing.
    """

def parse_json(
    text: str,
) -> Any:
    """Read a value from JSON text.

    Args:
        text: One JSON value. It may hold `NaN` and `Infinity`, as Python writes them.

    Returns:
        A Record for an object, and `none` for `null`. A list of numbers is a Vector, with
        NaN for `null`, and a list of like Vectors a Matrix; any other list is a List. A
        whole number above 2^53 is a String, so that it keeps its digits.
    """

def to_json(
    x: Any,
    indent: int | None = None,
) -> str:
    """Write a value as JSON text.

    Args:
        x: A Number, Bool, String, array, Table or `none`, or Lists and Records of those.
        indent: The spaces to indent each level by. Without it, the text is one line.

    Returns:
        A String. Numbers keep every digit, NaN and `none` are `null`, and a Table is a list
        of objects. An infinite Number is an error, since JSON has none.
    """

def read_npy(
    path: str | PathLike[str],
    *,
    missing: float | str | Sequence[float | str] | None = None,
) -> Any:
    """Read an array from a NumPy .npy file.

    Args:
        path: A local file.
        missing: What stands for a missing value: a Number such as -9999, a String, or
            several.

    Returns:
        A Vector, Matrix or Array of Numbers or Bools; a List if the file holds strings.
    """

def write_npy(
    x: Any,
    path: str | PathLike[str],
) -> None:
    """Write an array as a NumPy .npy file.

    Args:
        x: A Vector, Matrix or Array.
        path: The file to write or replace.

    Returns:
        Nothing.
    """

def read_npz(
    path: str | PathLike[str],
    name: str | None = None,
    *,
    missing: float | str | Sequence[float | str] | None = None,
) -> Any:
    """Read the arrays in a NumPy .npz archive.

    Args:
        path: A local file, as `numpy.savez` or `numpy.savez_compressed` writes it.
        name: One array to read. The others are then not unpacked.
        missing: As in `read_npy`.

    Returns:
        A Record of the arrays by name, each as `read_npy` gives it; or the one that is
        named.
    """

def read_mat(
    path: str | PathLike[str],
    name: str | None = None,
    *,
    missing: float | str | Sequence[float | str] | None = None,
) -> Any:
    """Read the variables in a MATLAB or Octave .mat file.

    Args:
        path: A local file, of MATLAB's formats 4 to 7. Format 7.3 is refused.
        name: One variable to read. The others are then not unpacked.
        missing: As in `read_npy`.

    Returns:
        A Record of the variables by name, or the one that is named. A 1 × 1 matrix is a
        Number, and a single row or column a Vector. Characters are a String, a struct is a
        Record, and an array of cells or of structs is a List. A sparse matrix is filled in.
    """

def read_text(
    path: str | PathLike[str],
    encoding: str | None = None,
) -> str:
    """Read a whole file as a String.

    Args:
        path: A local file, which may be compressed with gzip, or "-" for standard input.
        encoding: For a file that is not in UTF-8, UTF-16 or Windows-1252.

    Returns:
        The text, with every line end as a newline.
    """

def read_lines(
    path: str | PathLike[str],
    encoding: str | None = None,
) -> Any:
    """Read a text file or a live feed one line at a time, in constant memory.

    Args:
        path: A local file, which may be compressed with gzip; a pipe; or "-" for standard
            input.
        encoding: For a file that is not in UTF-8, UTF-16 or Windows-1252.

    Returns:
        A Stream of Strings, with no line ends. `collect` makes a List of them.
    """

def write_text(
    text: str,
    path: str | PathLike[str],
    *,
    append: bool = False,
) -> None:
    """Write a String to a file, in UTF-8.

    Args:
        text: What to write.
        path: The file to write or replace.
        append: Whether to add to the end of the file, which is made if it is not there.

    Returns:
        Nothing.
    """

def file_exists(
    path: str | PathLike[str],
) -> bool:
    """Tell whether there is a file or a folder at a path.

    Args:
        path: A local path.

    Returns:
        A Bool.
    """

def list_files(
    folder: str | PathLike[str],
    pattern: str = '*',
) -> list[str]:
    """List the files in a folder whose names fit a pattern.

    Args:
        folder: A local folder.
        pattern: `*` is any run of characters, `?` is one, and `[abc]` one of those. `**/`
            goes through folders to any depth. With `/` at its end, folders are listed
            instead.

    Returns:
        A List of paths that start with `folder`, in order of name, with `2` before `10`.
    """

def table(
    data: Mapping[Any, Any] | Sequence[Any],
) -> Table:
    """Make a Table from its columns, or from its rows.

    Args:
        data: A Record of columns, each a Vector or a List of Strings with `none` if
            missing; or a List of Records, one for each row.

    Returns:
        A Table. `t.name` or `t["a name"]` is a column, `t[i]` a row as a Record, and
        `t[rows, :]` a Table of some rows. Each can be assigned to. `for` takes the rows.
    """

def columns(
    t: _Rows,
) -> list[str]:
    """List the names of a Table's columns.

    Args:
        t: A Table.

    Returns:
        A List of Strings, in the Table's order.
    """

def select(
    t: _Rows,
    *names: str | Sequence[str],
) -> Table:
    """Keep some columns of a Table.

    Args:
        t: A Table.
        names: The columns to keep, in the order wanted: Strings, or Lists of them.

    Returns:
        A Table.
    """

def drop(
    t: _Rows,
    *names: str | Sequence[str],
) -> Table:
    """Leave some columns out of a Table.

    Args:
        t: A Table.
        names: The columns to leave out: Strings, or Lists of them.

    Returns:
        A Table of the other columns.
    """

def drop_missing(
    t: _Rows,
    *names: str | Sequence[str],
) -> Table:
    """Leave out the rows of a Table that have a missing cell.

    Args:
        t: A Table.
        names: The columns to look at; all of them if none is named.

    Returns:
        A Table of the complete rows.
    """

def head(
    t: _Rows,
    n: int = 5,
) -> Table:
    """Take the first rows of a Table.

    Args:
        t: A Table.
        n: How many rows to take, at most.

    Returns:
        A Table, which prints with all its rows.
    """

def describe(
    t: _Rows,
) -> Table:
    """Summarise each column of a Table.

    Args:
        t: A Table.

    Returns:
        A Table with one row for each column: its name and ``type``, how many cells are
        `missing`, how many values are `distinct`, and the numbers' `mean`, `std`, `min`,
        `median` and `max`.
    """

def to_matrix(
    t: _Rows,
) -> Any:
    """Turn a Table of numbers into a Matrix.

    Args:
        t: A Table with no text column.

    Returns:
        A Matrix with the Table's rows and columns. Missing cells are NaN, and Bools are 0
        and 1.
    """

def parse_dates(
    column: ArrayLike | _Sparse | Sequence[str | None] | str,
    format: str | None = None,
    *,
    last_year: int | None = None,
) -> Any:
    """Turn dates and times into seconds since 1970.

    Args:
        column: A List of Strings, such as a Table's column; one String; or a Vector of
            numbers such as 20240131.
        format: A pattern such as "%d/%m/%Y %H:%M", in the codes of `strftime`. It is needed
            only for an unusual form, or when no date shows whether the day, month or year
            comes first.
        last_year: The latest year that two digits may stand for; by default this one.

    Returns:
        A Vector, with NaN where a date is missing; a Number for one String.
    """

def date_parts(
    seconds: float | ArrayLike | _Sparse,
    zone: str = 'UTC',
) -> Any:
    """Take times apart into year, month, weekday, hour and so on.

    Args:
        seconds: A Vector of seconds since 1970, as `parse_dates` gives them, or one Number.
        zone: The time zone whose clock is read, such as "Europe/Oslo".

    Returns:
        A Table, or a Record for one Number, with `year`, `month`, `day`, `hour`, `minute`,
        `second`, `weekday` (1 is Monday and 7 Sunday), `day_of_year`, `week` (as ISO 8601
        counts them) and `quarter`. A missing time has missing parts.
    """

def format_dates(
    seconds: float | ArrayLike | _Sparse,
    format: str = '%Y-%m-%d %H:%M:%S%.f',
    zone: str = 'UTC',
) -> Any:
    """Write times as text.

    Args:
        seconds: A Vector of seconds since 1970, as `parse_dates` gives them, or one Number.
        format: A pattern in the codes of `strftime`. `%.f` is the fraction of a second, if
            any.
        zone: The time zone whose clock is read, such as "Europe/Oslo".

    Returns:
        A List of Strings, with `none` where a time is missing; a String for one Number.
    """

def merge(
    a: _Rows,
    b: _Rows,
    on: str | Sequence[str] | Mapping[Any, str],
    how: Literal['inner', 'left', 'right', 'outer', 'semi', 'anti', 'earlier'] = 'inner',
    *,
    suffix: str = '',
    within: float | None = None,
) -> Table:
    """Join two Tables: put side by side the rows that have the same key.

    Args:
        a: A Table.
        b: The Table whose other columns are added.
        on: The key column, or a List of them. Where the names differ, a Record such as
            `{name_in_a = "name_in_b"}`.
        how: "inner" keeps the rows that match; "left" also those of `a` that do not,
            "right" those of `b`, and "outer" both. "semi" keeps the rows of `a` that match,
            and "anti" those that do not, and neither adds columns. With "earlier" the last
            key is a time, and each row of `a` gets the latest row of `b` that is not after
            it.
        suffix: What to add to the name of a column of `b` that `a` has too. Without it,
            such a column is an error.
        within: With "earlier", how much older the row of `b` may be.

    Returns:
        A Table in the order of `a`, with a row for each match. Unmatched rows of `b` come
        last.
    """

def sort_by(
    t: _Rows,
    *keys: str | Sequence[str],
    descending: bool | Sequence[bool] = False,
) -> Table:
    """Put a Table's rows in the order of some of its columns.

    Args:
        t: A Table.
        keys: The columns to sort by. Each settles the ties that those before it leave.
        descending: Whether the greatest comes first: one Bool, or one for each key.

    Returns:
        A Table. Rows with equal keys keep their order, and missing keys come last.
    """

def rename(
    t: _Rows,
    names: Mapping[Any, str] | Callable[..., Any],
) -> Table:
    """Give columns of a Table new names.

    Args:
        t: A Table.
        names: A Record such as `{old = "new"}`, or a function from each name to its new
            one.

    Returns:
        A Table with its columns in the same order.
    """

def fill_missing(
    x: _Rows | ArrayLike | _Sparse,
    value: float | bool | str | Mapping[Any, float | bool | str] | None = None,
    *,
    method: Literal['previous', 'next', 'linear', 'mean', 'median'] | None = None,
    group: _Rows | str | ArrayLike | _Sparse | None = None,
) -> Any:
    """Fill the missing cells of a column or a Table.

    Args:
        x: A Vector, a List of Strings, a Matrix or a Table.
        value: What to put in them. In a Table, a Number fills the columns of numbers, a
            String those of text, and a Record the columns that it names.
        method: Instead of a value: the "previous" or the "next" one in the column; for
            numbers, also a "linear" step from row to row between those two, or the column's
            "mean" or "median".
        group: With a method, what keeps several series apart: a value for each row, a Table
            of them, or the name of a column of `x`.

    Returns:
        A value of the same type. A cell stays missing if the method finds nothing to fill
        it from.
    """

def group_by(
    t: _Rows,
    keys: str | Sequence[str],
    summaries: Mapping[Any, Any],
) -> Table:
    """Summarise the rows that share a key, such as the mean of each group.

    Args:
        t: A Table.
        keys: The column to group by, or a List of them.
        summaries: A Record with a field for each column of the result. `("x", "mean")` is a
            statistic of the column x: "count", "distinct", "sum", "mean", "median", "std",
            "var", "min", "max", "first" or "last". `("x", f)` calls a function on each
            group's x. `"count"` alone counts the rows, and a function alone is given each
            group as a Table.

    Returns:
        A Table with a row for each key, sorted by key. Rows whose key is missing form a
        group, which comes last.
    """

def resample(
    t: _Rows,
    time: str,
    every: Literal['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year'] | float,
    summaries: Mapping[Any, Any],
    *,
    group: str | Sequence[str] | None = None,
) -> Table:
    """Summarise the rows of each hour, day, month or other period.

    Args:
        t: A Table, in any order.
        time: The column of times, in seconds as `parse_dates` gives them.
        every: A period's name, or its length in seconds.
        summaries: What to work out for each period, as in `group_by`. A period's rows are
            taken in order of time, so "last" is its latest value.
        group: The column, or columns, that tell several series apart.

    Returns:
        A Table with a row for every period from a series' first to its last, in order. Its
        `time` column holds the period's start.
    """

def pivot(
    t: _Rows,
    rows: str | Sequence[str],
    columns: str,
    values: str,
    statistic: Literal['count', 'distinct', 'sum', 'mean', 'median', 'std', 'var', 'min', 'max', 'first', 'last'] | Callable[..., Any] | None = None,
) -> Table:
    """Spread a long Table into a wide one, with a column for each value of another.

    Args:
        t: A Table.
        rows: The column, or columns, whose values each get a row.
        columns: The column whose values each get a column.
        values: The column that fills the cells.
        statistic: How to combine several rows that fall in one cell, as in `group_by`.
            Without it, that is an error.

    Returns:
        A Table whose rows and new columns are sorted. A cell that no row falls in is
        missing, but its "count", "distinct" and "sum" are 0.
    """

def unpivot(
    t: _Rows,
    keep: str | Sequence[str],
    names: str = 'name',
    values: str = 'value',
) -> Table:
    """Melt a wide Table into a long one, with a row for each cell.

    Args:
        t: A Table.
        keep: The column, or columns, that say whose row it is. All others become rows.
        names: The name of the new column that holds those columns' names.
        values: The name of the new column that holds their cells.

    Returns:
        A Table with the rows of the first column, then those of the second, and so on.
        Missing cells get rows too.
    """

def train_test_split(
    X: Any,
    y: Any,
    test_size: float = 0.25,
    shuffle: bool | None = None,
    stratify: bool = False,
    seed: int | None = None,
    time: Any = None,
    group: Any = None,
) -> dict[str, Any]:
    """Set some rows aside, to test a model on data that it has not seen.

    Args:
        X: The samples: an array, a Table, a List, or a Record of these.
        y: The targets, one for each sample, in any of the same forms.
        test_size: The share of the rows to set aside, rounded up to a whole row.
        shuffle: Whether to choose the rows at random. If false, the last rows are set
            aside. Left out, they are random, unless they are overlapping windows.
        stratify: Whether each class in `y` should have the same share in both parts.
        seed: Makes the choice repeatable.
        time: Each row's time, or the name of its column in X. The latest rows are set
            aside, and rows of one time stay together. Text must be dates such as
            2024-12-31.
        group: Each row's group, such as a patient, or the name of its column. Whole groups
            are set aside, as near to `test_size` as they come. With `time`, each gives its
            latest rows.

    Returns:
        A Record `{X_train, X_test, y_train, y_test}`.
    """

def plot(
    x: ArrayLike | _Sparse,
    y: ArrayLike | _Sparse | None = None,
    *,
    labels: str | Sequence[str | float | bool | None] | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw lines.

    Args:
        x: The positions along the horizontal axis. Given alone, it is drawn against 0, 1,
            2, …
        y: The heights: a Vector, or a Matrix with one line in each column. NaN leaves a
            gap.
        labels: A name for each line, for the legend.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.
    """

def scatter(
    x: ArrayLike | _Sparse,
    y: ArrayLike | _Sparse,
    color: ArrayLike | _Sparse | Sequence[str | float | bool | None] | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a dot for each pair of numbers.

    Args:
        x: The horizontal positions.
        y: The vertical positions.
        color: A label or a number for each dot. Labels, and up to 10 different whole
            numbers, get a colour each and a legend; other numbers get a colour scale, on
            which NaN is gray.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.
    """

def histogram(
    x: ArrayLike | _Sparse | Sequence[str | float | bool | None],
    bins: int | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = 'count',
) -> Figure:
    """Draw how often values occur.

    Args:
        x: An array of numbers, of which NaN and Inf are left out; or a List of labels.
        bins: How many equal bins the numbers fall into. By default it grows with their
            count.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.
    """

def bar(
    heights: ArrayLike | _Sparse,
    labels: Sequence[str | float | bool | None] | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a bar for each number.

    Args:
        heights: Up to 1000 numbers. One that is not finite leaves a gap.
        labels: A name for each bar. Without them, the bars are numbered from 0. Of over
            100, only some are named.
        title: The text above the Figure.
        xlabel: The text under the x axis.
        ylabel: The text beside the y axis.

    Returns:
        A Figure.
    """

def heatmap(
    M: ArrayLike | _Sparse,
    *,
    labels: Sequence[str | float | bool | None] | tuple[Sequence[str | float | bool | None], Sequence[str | float | bool | None]] | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a Matrix as a grid of colours.

    Args:
        M: A Matrix. Up to 12 rows and columns, each cell also shows its number.
        labels: Names for both the rows and the columns, or a pair `(row_names,
            column_names)`. Of over 100, only some are named.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.
    """

def image(
    pixels: ArrayLike | _Sparse,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw an array as a picture.

    Args:
        pixels: A Matrix of gray levels, or an Array of height x width x 1, 3 or 4 channels.
        title: The text above the figure.
        xlabel: The text below the picture.
        ylabel: The text beside the picture.

    Returns:
        A Figure, for `show` or `save_plot`.
    """

def plot_importance(
    importances: _Rows,
    top: int = 20,
    *,
    title: str | None = None,
    xlabel: str | None = 'how much worse the score gets when the column is shuffled',
    ylabel: str | None = None,
) -> Figure:
    """Draw a bar for each column's importance.

    Args:
        importances: What `importance` gives.
        top: How many of its first rows to draw.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure. The line on each bar reaches one standard deviation to either side.
    """

def plot_dependence(
    dependence: _Rows,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = 'mean prediction',
) -> Figure:
    """Draw how the mean prediction changes with one column.

    Args:
        dependence: What `partial_dependence` gives.
        title: The text above the figure.
        xlabel: The text along the horizontal axis. Left out, it is the column's name.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure: lines over numbers, or dots over categories.
    """

def save_plot(
    figure: Figure,
    path: str | PathLike[str],
) -> None:
    """Write a Figure to a file.

    Args:
        figure: A Figure.
        path: The file to write or replace. Its ending, .png, .svg or .pdf, sets the format.

    Returns:
        Nothing.
    """

def show(
    figure: Figure,
) -> None:
    """Display a Figure.

    Args:
        figure: A Figure.

    Returns:
        Nothing.
    """

def plot_history(
    model: Model,
    *,
    title: str | None = None,
    xlabel: str | None = 'epoch',
    ylabel: str | None = 'loss',
) -> Figure:
    """Draw a model's loss over the epochs that it was trained for.

    Args:
        model: A Model that `fit` has trained.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, with a second line for the validation loss if that was measured.
    """

def plot_roc(
    y: Any,
    scores: Any,
    classes: Sequence[float | bool | str | None] | None = None,
    positive: float | bool | str | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = 'false positive rate',
    ylabel: str | None = 'true positive rate',
) -> Figure:
    """Draw the ROC curve: the share of a class that is found, against the share of false
    alarms.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives, as in `roc_auc`; or a Record of such, to compare
            models.
        classes: As in `roc_auc`.
        positive: The class to draw, as in `precision`. Beyond two classes, each gets a
            curve.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, with each curve's area in the legend. Guessing gives the dotted diagonal.
    """

def plot_precision_recall(
    y: Any,
    scores: Any,
    classes: Sequence[float | bool | str | None] | None = None,
    positive: float | bool | str | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = 'recall',
    ylabel: str | None = 'precision',
) -> Figure:
    """Draw the precision that each recall costs. For a rare class, it says more than the ROC
    curve.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives, as in `roc_auc`; or a Record of such, to compare
            models.
        classes: As in `roc_auc`.
        positive: The class to draw, as in `precision`. Beyond two classes, each gets a
            curve.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, with each curve's average precision in the legend. Guessing gives the
        dotted line, at the class's share of the samples.
    """

def plot_calibration(
    y: Any,
    scores: Any,
    classes: Sequence[float | bool | str | None] | None = None,
    positive: float | bool | str | None = None,
    bins: int = 10,
    *,
    title: str | None = None,
    xlabel: str | None = 'predicted probability',
    ylabel: str | None = 'observed share',
) -> Figure:
    """Draw how often a class occurs against the probability that it was given.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives, as in `log_loss`; or a Record of such, by model.
        classes: As in `roc_auc`.
        positive: The class to draw, as in `precision`. Beyond two classes, each gets a
            curve.
        bins: How many groups of about equal size the samples form, from the lowest
            probability up.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure with a dot for each group. Probabilities that can be believed lie on the
        diagonal.
    """

def plot_stream(
    result: Mapping[Any, Any],
    window: int | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = 'row',
    ylabel: str | None = None,
) -> Figure:
    """Draw a model's rolling error along a stream, beside that of the best naive baseline.

    Args:
        result: What `prequential` gave, for a model with one output.
        window: How many rows each point is the mean of. Left out, it is a twentieth of the
            stream.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis. Left out, it names the error and the
            window.

    Returns:
        A Figure, with a dashed line at each drift.
    """

def plot_anomalies(
    X: Any,
    result: Mapping[Any, Any],
    *,
    title: str | None = None,
    xlabel: str | None = 'row',
) -> Figure:
    """Draw each channel of a series above its scores, with the episodes shaded.

    Args:
        X: The rows that were given to `detect`, or some of their columns. It draws up to
            12.
        result: What `detect` gave.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.

    Returns:
        A Figure, with a line at each alarm.
    """

def he_init(
    fan_in: int,
    fan_out: int,
    a: float = 0,
    seed: int | None = None,
) -> Any:
    """Draw weights that keep a signal's size through a ReLU.

    Args:
        fan_in: The layer's number of inputs.
        fan_out: Its number of outputs.
        a: The slope of the ReLU's negative side; 0 for `relu`.
        seed: Reseeds the generator first.

    Returns:
        A fan_in x fan_out Matrix, to be used as `X * W`.
    """

def xavier_init(
    fan_in: int,
    fan_out: int,
    seed: int | None = None,
) -> Any:
    """Draw weights that keep a signal's size through a linear or `tanh` layer.

    Args:
        fan_in: The layer's number of inputs.
        fan_out: Its number of outputs.
        seed: Reseeds the generator first.

    Returns:
        A fan_in x fan_out Matrix, to be used as `X * W`.
    """

def glorot_uniform_init(
    fan_in: int,
    fan_out: int,
    seed: int | None = None,
) -> Any:
    """Draw weights that balance the size of the signal against that of its gradient.

    Args:
        fan_in: The layer's number of inputs.
        fan_out: Its number of outputs.
        seed: Reseeds the generator first.

    Returns:
        A fan_in x fan_out Matrix, to be used as `X * W`.
    """

def relu(
    x: Any,
) -> Any:
    """Keep the positive elements and turn the others into 0.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.
    """

def prelu(
    x: Any,
    a: Any,
) -> Any:
    """Keep the positive elements and multiply the others by a slope that can be learned.

    Args:
        x: A Number or an array.
        a: The slope: a Number, or a Vector with one for each column. 0 gives `relu`.

    Returns:
        The shape of `x`.
    """

def leaky_relu(
    x: Any,
    a: Any = 0.01,
) -> Any:
    """Keep the positive elements and shrink the others, so that no unit stops learning.

    Args:
        x: A Number or an array.
        a: The slope of the negative side.

    Returns:
        The shape of `x`.
    """

def elu(
    x: Any,
) -> Any:
    """Keep the positive elements and bend the others toward -1, as `exp(x) - 1`.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.
    """

def gelu(
    x: Any,
) -> Any:
    """Weight each element by the chance that a normal draw lies below it.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.
    """

def silu(
    x: Any,
) -> Any:
    """Weight each element by its own sigmoid; also known as swish.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.
    """

def sigmoid(
    x: Any,
) -> Any:
    """Squash each element into the range from 0 to 1, as `1 / (1 + exp(-x))`.

    Args:
        x: A Number or an array, such as the logits of a yes-or-no question.

    Returns:
        The same shape.
    """

def tanh(
    x: Any,
) -> Any:
    """Squash each element into the range from -1 to 1 with the hyperbolic tangent.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.
    """

def softplus(
    x: Any,
) -> Any:
    """Make each element positive with `log(1 + exp(x))`, a smooth `relu`.

    Args:
        x: A Number or an array.

    Returns:
        The same shape. Large elements do not overflow.
    """

def softmax(
    x: Any,
) -> Any:
    """Turn logits into probabilities that add up to 1 along the last axis.

    Args:
        x: A Vector of logits, or an array with the classes on its last axis.

    Returns:
        The same shape.
    """

def mse(
    y: Any,
    out: Any,
) -> Any:
    """Give the mean squared error.

    Args:
        y: The true values.
        out: The predictions, one for each. A Vector matches a one-column Matrix.

    Returns:
        A Number.
    """

def mae(
    y: Any,
    out: Any,
) -> Any:
    """Give the mean absolute error, which outliers sway less than the squared one.

    Args:
        y: The true values.
        out: The predictions, one for each. A Vector matches a one-column Matrix.

    Returns:
        A Number, in the units of `y`.
    """

def huber(
    y: Any,
    out: Any,
    delta: float = 1,
) -> Any:
    """Give a mean loss that is squared for small errors and grows steadily for large ones.

    Args:
        y: The true values.
        out: The predictions, one for each. A Vector matches a one-column Matrix.
        delta: The size of error at which it changes over.

    Returns:
        A Number.
    """

def cross_entropy(
    labels: Any,
    logits: Any,
) -> Any:
    """Give the mean of minus the log of the probability that each true class was given.

    Args:
        labels: Each sample's class, as an index from 0.
        logits: The scores before any softmax, with the classes on the last axis.

    Returns:
        A Number. Guessing evenly among K classes gives `log(K)`.
    """

def binary_cross_entropy(
    y: Any,
    logits: Any,
) -> Any:
    """Give the mean cross-entropy of yes-or-no answers.

    Args:
        y: The true answers: 0 and 1, Bools, or probabilities in between.
        logits: The scores before any sigmoid, one for each.

    Returns:
        A Number. Logits of 0 give `log(2)`.
    """

def grad(
    f: Callable[..., Any],
    x: Any,
    upstream: Any = None,
) -> Any:
    """Give the gradient of a function at a point.

    Args:
        f: A function of one argument, of your own or a builtin. It must give one Number,
            unless there is an `upstream`.
        x: The point: a Number, an array, or a List or Record of them to any depth.
        upstream: The gradient of a later loss by the result of `f`, in that result's shape.
            With it, `grad` is the backward pass of `f`.

    Returns:
        The gradient, in the shape of `x`.
    """

def gradient_check(
    f: Callable[..., Any] | Model,
    x: Any,
    y: Any = None,
    *,
    eps: float = 1e-06,
    gradient: Any = None,
    loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
) -> dict[str, Any]:
    """Compare a gradient with finite differences of the function.

    Args:
        f: A function of one argument, or a Model. If the function gives many numbers, a
            fixed random mixture of them is checked.
        x: The point, as for `grad`; for a Model, a few samples.
        y: For a Model, the targets of those samples. For a function, a third argument is
            `eps`.
        eps: How far each number is moved to either side.
        gradient: A gradient that you worked out yourself, or a function that gives it at
            `x`. Left out, that of `grad` is checked.
        loss: For a Model, the loss, as in `fit`. Left out, it is the model's own.

    Returns:
        A Record `{ok, max_error}`. `max_error` is the largest relative difference, and `ok`
        tells whether it is below 1e-5.
    """

def param(
    value: Any,
) -> Any:
    """Make a parameter: a value with a place for its gradient.

    Args:
        value: A Number or an array. A List or Record of them gives a List or Record of
            params.

    Returns:
        A Record `{value, grad}`. `grad` is `none` until `backward` fills it.
    """

def backward(
    params: Any,
    f: Any,
    y: Any = None,
    loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
) -> Any:
    """Work out the gradient of a loss, and hand back the parameters holding it.

    Args:
        params: A param, or a List or Record of params to any depth; or a Model.
        f: The loss: a function that is given the params' values, in the same nesting, and
            gives one Number. For a Model, the samples X instead.
        y: For a Model, the targets.
        loss: For a Model, the loss, as in `fit`. Left out, it is the model's own.

    Returns:
        The same params, each with a new `grad` and with the function's value as `loss`; or
        the Model with `grads`, which is laid out as its `params` are.
    """

def optimizer_step(
    params: Any,
    optimizer: Mapping[str, Any] | None = None,
) -> Any:
    """Move parameters against the gradients that they hold, and clear those.

    Args:
        params: What `backward` gave: a param, a List or Record of params, or a Model.
        optimizer: Such as `sgd(0.1)` or `adam()`. Left out, it is the one last used, or at
            first `adam()`.

    Returns:
        The same params or Model, with new values, no gradient, and the optimizer's state.
    """

def dense_layer(
    in_dim: int,
    out_dim: int,
    activation: Literal['none', 'relu', 'leaky_relu', 'elu', 'gelu', 'silu', 'sigmoid', 'tanh', 'softplus', 'softmax', 'exp'] | str | Callable[..., Any] = 'none',
    init: Literal['he', 'xavier', 'glorot_uniform', 'orthogonal', 'zeros'] | None = None,
) -> dict[str, Any]:
    """Describe a fully connected layer, which computes `activation(x * w + b)`.

    Args:
        in_dim: How many values it takes, along the last axis.
        out_dim: How many values it gives.
        activation: "relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "tanh",
            "softplus", "softmax", "exp", "none", or a function that keeps the shape of its
            argument.
        init: How the weights start: "he", "xavier", "glorot_uniform", "orthogonal" or
            "zeros". Left out, it suits the activation.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b}`.
    """

def dropout_layer(
    rate: float,
) -> dict[str, Any]:
    """Describe a layer that zeroes random inputs while training, against overfitting.

    Args:
        rate: The chance that each input is set to zero, from 0 to below 1.

    Returns:
        A Record with its `kind` and `rate`. It has no parameters.
    """

def activation_layer(
    f: Literal['none', 'relu', 'leaky_relu', 'elu', 'gelu', 'silu', 'sigmoid', 'tanh', 'softplus', 'softmax', 'exp'] | str | Callable[..., Any],
) -> dict[str, Any]:
    """Describe a layer that only applies an activation, as after a normalisation or a sum.

    Args:
        f: The name of an activation, as in `dense_layer`, or a function that keeps the
            shape of its argument.

    Returns:
        A Record with its `kind` and `f`. It has no parameters.
    """

def prelu_layer(
    dim: int,
) -> dict[str, Any]:
    """Describe a ReLU that learns the slope of its negative side.

    Args:
        dim: How many features or channels it takes, along the last axis. Each has its own
            slope.

    Returns:
        A Record with its `kind` and `dim`. In a model, its `params` are `{a}`, at first
        0.25.
    """

def batch_norm_layer(
    dim: int,
) -> dict[str, Any]:
    """Describe a layer that standardises each feature or channel over the samples.

    Args:
        dim: How many features or channels it takes, along the last axis.

    Returns:
        A Record with its `kind` and `dim`. In a model, its `params` are `{gain, bias}` and
        its `stats` are `{mean, var, count, slopes}`. In a graph it also takes the nodes
        `(sequence, mask)`, and leaves the padding out of its statistics.
    """

def layer_norm_layer(
    dim: int,
) -> dict[str, Any]:
    """Describe a layer that standardises the features of each sample, or of each step.

    Args:
        dim: How many features it takes, along the last axis.

    Returns:
        A Record with its `kind` and `dim`. In a model, its `params` are `{gain, bias}`.
    """

def residual_layer(
    layers: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    shortcut: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
) -> dict[str, Any]:
    """Describe a block that adds its input to what its layers make of it: `x + layers(x)`.

    Args:
        layers: A layer or a List of them, which may be residual blocks themselves.
        shortcut: A layer or a List that `x` goes through before the sum. It is needed when
            `layers` change the shape.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{layers,
        shortcut}`, each a List with a Record for each layer, if any has parameters.
    """

def flatten_layer(
) -> dict[str, Any]:
    """Describe a layer that lays each sample out as one vector, row by row.

    Returns:
        A Record with its `kind`. It has no parameters.
    """

def reshape_layer(
    *dims: int | Sequence[int],
) -> dict[str, Any]:
    """Describe a layer that lays each sample out in another shape, row by row.

    Args:
        dims: The sizes of one sample, one by one or in a Vector. One of them may be -1,
            which stands for whatever size is left.

    Returns:
        A Record with its `kind` and `dims`. It has no parameters.
    """

def repeat_layer(
    steps: int,
) -> dict[str, Any]:
    """Describe a layer that turns each sample into a sequence of copies of it.

    Args:
        steps: How many copies.

    Returns:
        A Record with its `kind` and `steps`. It has no parameters.
    """

def add_layer(
) -> dict[str, Any]:
    """Describe a layer that adds two or more nodes of a graph, which must have one shape.

    Returns:
        A Record with its `kind`. It has no parameters.
    """

def concat_layer(
) -> dict[str, Any]:
    """Describe a layer that sets two or more nodes of a graph side by side, along the last
    axis.

    Returns:
        A Record with its `kind`. It has no parameters.
    """

def conv1d_layer(
    in_channels: int,
    out_channels: int,
    kernel: int,
    stride: int = 1,
    padding: Literal['same', 'valid', 'causal'] = 'same',
    dilation: int = 1,
    activation: Literal['none', 'relu', 'leaky_relu', 'elu', 'gelu', 'silu', 'sigmoid', 'tanh', 'softplus', 'softmax', 'exp'] | str | Callable[..., Any] = 'none',
    init: Literal['he', 'xavier', 'glorot_uniform', 'orthogonal', 'zeros'] | None = None,
    groups: int = 1,
) -> dict[str, Any]:
    """Describe a layer that slides learned filters along a sequence of steps x channels.

    Args:
        in_channels: How many values each step has.
        out_channels: How many filters there are, each giving one value a step.
        kernel: How many steps a filter reads.
        stride: How many steps it moves at a time.
        padding: "same" adds zeros at both ends, so that `n` steps give `ceil(n / stride)`.
            "causal" adds them all at the start, so that no output reads a later step.
            "valid" adds none.
        dilation: How far apart the steps are that a filter reads.
        activation: A name or a function, as for `dense_layer`.
        init: How the weights start, as for `dense_layer`.
        groups: How many groups the channels are split into, as for `conv2d_layer`.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b}`,
        where `w` is kernel x (in_channels / groups) x out_channels. In a graph it also
        takes the nodes `(sequence, mask)`, and reads the padding as zeros.
    """

def conv2d_layer(
    in_channels: int,
    out_channels: int,
    kernel: int | tuple[int, int],
    stride: int | tuple[int, int] = 1,
    padding: Literal['same', 'valid'] = 'same',
    dilation: int | tuple[int, int] = 1,
    activation: Literal['none', 'relu', 'leaky_relu', 'elu', 'gelu', 'silu', 'sigmoid', 'tanh', 'softplus', 'softmax', 'exp'] | str | Callable[..., Any] = 'none',
    init: Literal['he', 'xavier', 'glorot_uniform', 'orthogonal', 'zeros'] | None = None,
    groups: int = 1,
) -> dict[str, Any]:
    """Describe a layer that slides learned filters over an image of height x width x channels.

    Args:
        in_channels: How many values each pixel has: 1 for grey, 3 for colour.
        out_channels: How many filters there are, each giving one value a pixel.
        kernel: How many pixels a filter reads each way.
        stride: How many pixels it moves at a time.
        padding: "same" adds zeros all round, so that a side of `n` gives `ceil(n /
            stride)`. "valid" adds none.
        dilation: How far apart the pixels are that a filter reads.
        activation: A name or a function, as for `dense_layer`.
        init: How the weights start, as for `dense_layer`.
        groups: Splits the channels and the filters into so many groups, and each filter
            reads only its own. `groups = in_channels` makes a depthwise convolution.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b}`,
        where `w` is kernel height x kernel width x (in_channels / groups) x out_channels.
    """

def conv_transpose2d_layer(
    in_channels: int,
    out_channels: int,
    kernel: int | tuple[int, int],
    stride: int | tuple[int, int] = 2,
    activation: Literal['none', 'relu', 'leaky_relu', 'elu', 'gelu', 'silu', 'sigmoid', 'tanh', 'softplus', 'softmax', 'exp'] | str | Callable[..., Any] = 'none',
    init: Literal['he', 'xavier', 'glorot_uniform', 'orthogonal', 'zeros'] | None = None,
) -> dict[str, Any]:
    """Describe a layer that enlarges an image with learned filters, as a decoder does.

    Args:
        in_channels: How many values each pixel has.
        out_channels: How many values each pixel of the larger image has.
        kernel: How many pixels each way an input pixel paints. A multiple of `stride`
            covers the result evenly.
        stride: How many times larger the height and width become.
        activation: A name or a function, as for `dense_layer`.
        init: How the weights start, as for `dense_layer`.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b}`,
        where `w` is kernel height x kernel width x in_channels x out_channels.
    """

def maxpool_layer(
    size: int | tuple[int, int],
    stride: int | tuple[int, int] | None = None,
    padding: Literal['valid', 'same'] = 'valid',
) -> dict[str, Any]:
    """Describe a layer that keeps the largest value in each window of a sequence or image.

    Args:
        size: How many steps, or pixels each way, a window covers.
        stride: How far apart the windows start. Left out, it is `size`, so that they just
            touch.
        padding: "same" lets windows overhang the edges, so that `n` gives `ceil(n /
            stride)`.

    Returns:
        A Record with its `kind` and these arguments. It has no parameters.
    """

def avgpool_layer(
    size: int | tuple[int, int],
    stride: int | tuple[int, int] | None = None,
    padding: Literal['valid', 'same'] = 'valid',
) -> dict[str, Any]:
    """Describe a layer that averages each window of a sequence or image.

    Args:
        size: How many steps, or pixels each way, a window covers.
        stride: How far apart the windows start. Left out, it is `size`, so that they just
            touch.
        padding: "same" lets windows overhang the edges, so that `n` gives `ceil(n /
            stride)`.

    Returns:
        A Record with its `kind` and these arguments. It has no parameters.
    """

def global_pool_layer(
    kind: Literal['mean', 'max'] = 'mean',
) -> dict[str, Any]:
    """Describe a layer that sums up a whole sequence or image in one value for each channel.

    Args:
        kind: Which value: "mean" or "max".

    Returns:
        A Record whose `kind` is "global_pool", and whose `reduce` is "mean" or "max". It
        has no parameters. In a graph it also takes the nodes `(sequence, mask)`, and leaves
        out the steps where the mask is false.
    """

def flip_layer(
    direction: Literal['horizontal', 'vertical', 'both'] = 'horizontal',
) -> dict[str, Any]:
    """Describe a layer that mirrors half of the images in training, for augmentation.

    Args:
        direction: "horizontal" swaps left and right, "vertical" top and bottom, and "both"
            draws each apart.

    Returns:
        A Record with its `kind` and `direction`. In prediction it changes nothing.
    """

def shift_layer(
    most: int,
) -> dict[str, Any]:
    """Describe a layer that moves each image or sequence a little in training, for
    augmentation.

    Args:
        most: The farthest move along each axis, in pixels or steps.

    Returns:
        A Record with its `kind` and `most`. In prediction it changes nothing.
    """

def brightness_layer(
    most: float,
    contrast: float = 0,
) -> dict[str, Any]:
    """Describe a layer that makes each sample lighter or darker in training, for augmentation.

    Args:
        most: It adds one number from `-most` to `most` to all of a sample. In a model that
            scales, the unit is a standard deviation.
        contrast: It also stretches the sample about its mean, by a factor from `1 -
            contrast` to `1 + contrast`.

    Returns:
        A Record with its `kind` and these arguments. In prediction it changes nothing.
    """

def noise_layer(
    std: float,
) -> dict[str, Any]:
    """Describe a layer that adds normal noise to each value in training, for augmentation.

    Args:
        std: The noise's standard deviation. In a model that scales, the unit is the
            feature's own.

    Returns:
        A Record with its `kind` and `std`. In prediction it changes nothing.
    """

def picture_layer(
    size: tuple[int, int],
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    crop: float = 1,
    interpolation: Literal['bicubic', 'bilinear'] = 'bicubic',
) -> dict[str, Any]:
    """Describe a first layer that normalises pictures, and lets its model take paths and any
    size.

    Args:
        size: The `[height, width]` that the network works at.
        mean: What is subtracted from each channel: one for grey, three for colour. Left
            out, it is ImageNet's.
        std: What each channel is then divided by; likewise.
        crop: How much of a picture's shorter side is kept when it is resized.
        interpolation: How it is resized.

    Returns:
        A Record with its `kind` and these arguments. It has no parameters.
    """

def rnn_layer(
    in_dim: int,
    hidden: int,
    sequences: bool = False,
    bidirectional: bool = False,
) -> dict[str, Any]:
    """Describe a simple recurrent layer, which folds each step of a sequence into a state.

    Args:
        in_dim: How many channels a step has. A sample is steps x channels, of any length.
        hidden: How many values the state has.
        sequences: Whether it gives every step's state, or only the last.
        bidirectional: Whether a second state reads from the end, which doubles the output's
            width.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, u,
        b}`, or `{forward, backward}` with those in each. In a graph it also takes the nodes
        `(sequence, mask)`, and steps over the padding.
    """

def lstm_layer(
    in_dim: int,
    hidden: int,
    sequences: bool = False,
    bidirectional: bool = False,
) -> dict[str, Any]:
    """Describe a long short-term memory, a recurrent layer whose gates choose what to
    remember.

    Args:
        in_dim: How many channels a step has. A sample is steps x channels, of any length.
        hidden: How many values the state has.
        sequences: Whether it gives every step's state, or only the last.
        bidirectional: Whether a second state reads from the end, which doubles the output's
            width.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, u,
        b}`, or `{forward, backward}` with those in each. In a graph it also takes the nodes
        `(sequence, mask)`, and steps over the padding.
    """

def gru_layer(
    in_dim: int,
    hidden: int,
    sequences: bool = False,
    bidirectional: bool = False,
) -> dict[str, Any]:
    """Describe a gated recurrent unit, which does an LSTM's job with a quarter fewer weights.

    Args:
        in_dim: How many channels a step has. A sample is steps x channels, of any length.
        hidden: How many values the state has.
        sequences: Whether it gives every step's state, or only the last.
        bidirectional: Whether a second state reads from the end, which doubles the output's
            width.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, u,
        b, b_reset}`, or `{forward, backward}` with those in each. In a graph it also takes
        the nodes `(sequence, mask)`, and steps over the padding.
    """

def embedding_layer(
    vocabulary: int,
    dim: int,
) -> dict[str, Any]:
    """Describe a layer that turns each token, given as an index, into a learned vector.

    Args:
        vocabulary: How many different tokens there are. They are numbered from 0.
        dim: How many values stand for a token. They form a new last axis.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w}`,
        with a row for each token.
    """

def custom_layer(
    f: Callable[..., Any],
    params: Any = None,
) -> dict[str, Any]:
    """Describe a layer that computes a function of your own, with parameters that are trained.

    Args:
        f: A function `(x, params)`. `x` has samples along its first axis, and so must the
            result. Given several nodes of a graph, `x` is a List of such arrays. A function
            `(x, params, training)` is also given a Bool, and while that is true it may call
            `rand`, `randn` and `randi`.
        params: The first values of the parameters: a Record of Numbers and arrays, or of
            Lists and Records of them. Left out, there are none.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` have the same
        fields.
    """

def model_layer(
    model: Model,
    trainable: bool = False,
) -> dict[str, Any]:
    """Describe a layer that is a copy of a trained model.

    Args:
        model: A Model with one output. It is not changed. One with several inputs takes as
            many nodes of a graph, in the order in which `summary` lists them.
        trainable: Whether the copy goes on learning. Its scaling never changes.

    Returns:
        A Record with its `kind` and these arguments. The layer gives what `predict` does,
        or an encoder's code. If it is trainable, its `params` in a model are `{layers}`.
    """

def pca_layer(
    input_shape: int | Sequence[int],
    components: int,
    forget: float = 0,
    does: Literal['encode', 'both'] = 'encode',
) -> dict[str, Any]:
    """Describe a layer that reduces samples to principal components, which it learns as they
    pass.

    Args:
        input_shape: One sample's size, or sizes.
        components: How many directions to keep.
        forget: The share of its weight that the past loses with each new sample.
        does: "encode" gives the code. "both" decodes it again, to the sample's shape.

    Returns:
        A Record with its `kind` and these arguments. In a model it has `stats`, and no
        `params`.
    """

def gate_layer(
    layers: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    threshold: float,
) -> dict[str, Any]:
    """Describe a gate: layers that read their input only while another is loud.

    Args:
        layers: A layer, or a List of layers, for the payload.
        threshold: The gate opens for a sample whose signal has a root mean square above
            this, in the signal's own units.

    Returns:
        A Record with its `kind` and these arguments, for a graph. It takes the nodes
        `(signal, payload)`, and gives `layers(payload)` where it is open and zeros
        elsewhere. An input that leads only to gates' payloads may be `none`, which closes
        them; in a batch, it is then a List with an array or `none` for each sample.
    """

def bins_layer(
    in_dim: int,
    count: int | None = None,
    bins: int = 16,
) -> dict[str, Any]:
    """Describe a layer that embeds numbers in bins, so that the next can learn steps and
    bends.

    Args:
        in_dim: How many numbers it takes. They should be standardised, as by `scale =
            true`.
        count: How many of them, from the first, get bins. Left out, all do.
        bins: How many bins each gets.

    Returns:
        A Record with its `kind` and these arguments. The layer gives `count * bins +
        in_dim` numbers, and has no parameters.
    """

def bags_layer(
    in_dim: int,
    sizes: int | Sequence[int],
    vocabulary: int,
    dim: int,
    noise: float = 0,
    l1: float = 0,
) -> dict[str, Any]:
    """Describe a layer that turns the tokens at the end of a row into one vector for each bag.

    Args:
        in_dim: How many numbers it takes, tokens included. A model does not scale an input
            that goes straight to this layer.
        sizes: How many places each bag has. The inputs before the bags go through
            unchanged.
        vocabulary: Tokens are whole numbers from 1 to below this. Any other, such as 0,
            leaves its place empty.
        dim: The length of a bag's vector.
        noise: The standard deviation of the noise that training adds to the vectors.
        l1: Training also minimises this times `sum(abs(w))`.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w}`.
    """

def select_layer(
    groups: Sequence[int],
    out_dim: int,
    l1: float = 0.01,
) -> dict[str, Any]:
    """Describe a dense layer that learns to do without the inputs that do not help.

    Args:
        groups: For each input, the number of its group, from 0. A group is kept or dropped
            whole.
        out_dim: How many numbers it gives.
        l1: Training also minimises this times the sum of the groups' absolute gains.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b,
        g}`.
    """

def ensemble_layer(
    layers: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    members: int,
    combine: Literal['mean', 'concat'] = 'mean',
) -> dict[str, Any]:
    """Describe a layer that gives the mean of several copies of some layers.

    Args:
        layers: One layer, or a List that is run in order.
        members: How many copies there are. Each has weights of its own.
        combine: With "concat", it gives their outputs side by side instead.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are
        `{layers}`, in which each array has a first axis for the members.
    """

def sequential(
    layers: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    seed: int | None = None,
    scale: bool = False,
) -> Model:
    """Build an untrained model that passes its input through layers, one after another.

    Use it to choose the layers yourself. For a ready-made stack, see `mlp_classifier`; for
    several inputs or outputs, see `graph`.

    Args:
        layers: The layers in running order. Each must take the size that the one before it
            gives.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises its inputs, and its targets if they are not
            labels.

    Returns:
        A Model. Its fields are `kind`, `layers`, `params` and `stats` (a Record for each
        layer), `classes`, `frozen`, `optimizer`, `steps`, `loss_history`, `val_history` and
        `lr_history`.
    """

def mlp_classifier(
    in_dim: int,
    hidden: int | Sequence[int],
    classes: int | Sequence[float | bool | str],
    dropout: float = 0,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a multilayer perceptron that sorts rows of numbers into classes.

    Args:
        in_dim: How many features a row has.
        hidden: The width of each hidden layer. `[]` gives logistic regression.
        classes: How many classes there are, or their labels in the order of the outputs.
        dropout: The rate of a dropout layer after each hidden layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises its inputs itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer `adam()`.
    """

def mlp_regressor(
    in_dim: int,
    hidden: int | Sequence[int],
    out_dim: int = 1,
    dropout: float = 0,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a multilayer perceptron that predicts quantities from rows of numbers.

    Args:
        in_dim: How many features a row has.
        hidden: The width of each hidden layer. `[]` gives linear regression.
        out_dim: How many quantities it predicts for each row.
        dropout: The rate of a dropout layer after each hidden layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises its inputs and targets itself.

    Returns:
        An untrained Model with the loss "mse" and the optimizer `adam()`.
    """

def summary(
    model: Model,
) -> None:
    """Print a model's layers, with the size of each one's output and its number of parameters.

    Args:
        model: Any Model.

    Returns:
        Nothing.
    """

def cnn_classifier(
    input_shape: Sequence[int],
    channels: Sequence[int],
    classes: int | Sequence[float | bool | str],
    dropout: float = 0,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a convolutional network that sorts images, or sequences, into classes.

    Args:
        input_shape: The sizes of one sample. A grey image of 28 x 28 pixels is `[28, 28,
            1]`.
        channels: How many filters each stage has.
        classes: How many classes there are, or their labels in the order of the outputs.
        dropout: The rate of a dropout layer before the last layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel of its inputs itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer `muon(0.002,
        weight_decay = 0.5, averaging = 100, rms = 1)`, which takes Adam's rates.
    """

def resnet_classifier(
    input_shape: Sequence[int],
    channels: Sequence[int],
    classes: int | Sequence[float | bool | str],
    blocks: int = 1,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a residual network that sorts images, or sequences, into classes.

    Args:
        input_shape: The sizes of one sample. A colour image of 32 x 32 pixels is `[32, 32,
            3]`.
        channels: How many filters each stage has.
        classes: How many classes there are, or their labels in the order of the outputs.
        blocks: How many residual blocks each stage has.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel of its inputs itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer `muon(0.002,
        weight_decay = 0.5, averaging = 100, rms = 1)`, which takes Adam's rates.
    """

def rnn_classifier(
    in_dim: int,
    hidden: int | Sequence[int],
    classes: int | Sequence[float | bool | str],
    cell: Literal['lstm', 'gru', 'rnn'] = 'lstm',
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a recurrent network that sorts whole sequences into classes.

    Args:
        in_dim: How many channels a step has. X is samples x steps x channels, of any
            length.
        hidden: The width of the recurrent layer, or of each in a stack.
        classes: How many classes there are, or their labels in the order of the outputs.
        cell: The kind of recurrent layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer `muon(0.002,
        weight_decay = 0.5, averaging = 100, rms = 1)`, which takes Adam's rates.
    """

def rnn_regressor(
    in_dim: int,
    hidden: int | Sequence[int],
    out_dim: int = 1,
    cell: Literal['lstm', 'gru', 'rnn'] = 'lstm',
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a recurrent network that predicts quantities from a sequence, such as what comes
    next.

    Args:
        in_dim: How many channels a step has. X is samples x steps x channels, of any
            length.
        hidden: The width of the recurrent layer, or of each in a stack.
        out_dim: How many quantities it predicts for each sequence.
        cell: The kind of recurrent layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel, and its targets, itself.

    Returns:
        An untrained Model with the loss "mse" and the optimizer `adam()`.
    """

def transformer_classifier(
    input_shape: tuple[int, int],
    dim: int,
    classes: int | Sequence[float | bool | str],
    heads: int = 4,
    depth: int = 2,
    dropout: float = 0,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a transformer that sorts whole sequences into classes.

    Args:
        input_shape: One sample's `[steps, channels]`. Shorter and longer sequences work
            too.
        dim: How many channels the blocks have: a multiple of `heads`.
        classes: How many classes there are, or their labels in the order of the outputs.
        heads: How many attention heads a block has.
        depth: How many blocks there are.
        dropout: The blocks' rate of dropout.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer `muon(0.002,
        weight_decay = 0.5, averaging = 100, rms = 1)`, which takes Adam's rates.
    """

def input_node(
    name: str,
) -> Any:
    """Start a graph of layers at one of its inputs.

    Args:
        name: The field that holds this input's samples, in the Record that the model is
            given.

    Returns:
        A Node, for `connect`.
    """

def connect(
    nodes: Any,
    layers: Mapping[str, Any] | Sequence[Mapping[str, Any]],
) -> Any:
    """Pass one or more nodes of a graph through layers.

    Args:
        nodes: A Node, or a List of them for a layer that takes several, such as
            `concat_layer()`.
        layers: A layer, or a List of layers that run one after another.

    Returns:
        The Node for the last layer's output.
    """

def graph(
    output: Any,
    seed: int | None = None,
    scale: bool = False,
) -> Model:
    """Build an untrained model from connected nodes, with any number of inputs and outputs.

    Args:
        output: The Node that the model gives, or a Record of Nodes. With a Record, the
            targets, the predictions and the scores are Records too, and `loss` may be one.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each input, and each target that is not
            labels.

    Returns:
        A Model, which takes a Record with the samples of each input. Its `layers` and
        `params` are in the order in which they were connected.
    """

def freeze(
    model: Model,
    layers: int | str | Sequence[int | str] | None = None,
) -> Model:
    """Keep some of a model's layers as they are while the others learn.

    Args:
        model: The Model to start from. It is not changed.
        layers: One or several; all if left out. A Number is an index into `model.layers`: 0
            is the first and -1 the last. A String is a kind of layer, such as "batch_norm";
            the number that `summary` shows, such as "2.1"; or an output's name, for the
            layers of that head.

    Returns:
        A new Model, whose optimizer starts afresh. Its field `frozen` lists the frozen
        layers.
    """

def unfreeze(
    model: Model,
    layers: int | str | Sequence[int | str] | None = None,
) -> Model:
    """Let frozen layers learn again.

    Args:
        model: The Model to start from. It is not changed.
        layers: Indices or names, as for `freeze`; all if left out. A `model_layer` among
            them becomes trainable.

    Returns:
        A new Model, whose optimizer starts afresh.
    """

def cut(
    model: Model,
    layer: int | str,
) -> Model:
    """Give the model up to one of its layers, to read features or to put a new head on.

    Args:
        model: A Model. It is not changed.
        layer: The last layer to keep: an index or a name, as for `freeze`. -2 takes off the
            last layer of a chain.

    Returns:
        A Model with the same weights and scaling, whose `predict` gives that layer's
        output. Cut at an output, it keeps that one's labels and units. Of a graph, it holds
        just the layers and inputs that this layer depends on.
    """

def add_head(
    model: Model,
    layers: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    classes: int | Sequence[float | bool | str] | None = None,
    target: str | None = None,
    seed: int | None = None,
) -> Model:
    """Put new, untrained layers on the end of a model, so that it can learn another task.

    Args:
        model: A Model with one output, usually from `cut`. It is not changed.
        layers: The layers to add. Left out, with no `classes`, a dense layer gives one
            quantity.
        classes: How many classes there are, or their labels. A dense layer with a logit for
            each then comes last, and the loss is "cross_entropy".
        target: For a model that takes a Table, the column to learn; the same one if left
            out.
        seed: Reseeds the random generator before the new weights are drawn.

    Returns:
        A new Model. Its earlier layers keep their weights and scaling, and stay frozen if
        they were. Its optimizer is `adam()`, and without `classes` its loss is "mse".
    """

def load_weights(
    model: Model,
    path: str | PathLike[str],
    example: Any = None,
    expected: Any = None,
    names: Sequence[str] | None = None,
) -> Model:
    """Fill a model with the weights of a PyTorch network that is built the same way.

    Args:
        model: A Model with a layer for each of the network's modules. It is not changed.
        path: The state dict, as a safetensors file. A pickle from `torch.save` is refused.
        example: A sample or a batch, with channels last. A model that flattens or reshapes
            needs one, unless it knows the size of its samples.
        expected: What PyTorch gives for `example`, in `eval` mode. A difference is then an
            error. The example must then have values that vary.
        names: The modules to take, in the order of the layers. A name such as "encoder"
            stands for all the modules inside it.

    Returns:
        A new Model with those weights and running statistics, which scales neither inputs
        nor targets. A classifier that had no labels gets 0, 1, 2, ….
    """

def pretrained(
    name: str | PathLike[str],
    size: tuple[int, int] | None = None,
) -> Model:
    """Give a ResNet that has been trained on many pictures, with its preprocessing.

    Args:
        name: A model of timm's on Hugging Face, such as "timm/resnet18.a1_in1k" or
            "timm/resnet50.a1_in1k"; a local folder with its `model.safetensors` and
            `config.json`; or a safetensors file of timm's or torchvision's weights.
        size: The `[height, width]` that pictures are resized to; by default that of its
            training.

    Returns:
        A classifier made of ordinary layers, which takes paths and pictures of any size.
        Its labels are those in `config.json`, or else the classes' numbers. `cut(-2)` gives
        its features.
    """

def fit(
    model: Model,
    X: Any,
    Y: Any = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    optimizer: Mapping[str, Any] | None = None,
    lr: float | Mapping[str, Any] | None = None,
    loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
    shuffle: bool = True,
    validation: float | tuple[Any, Any] | _Rows | ArrayLike | _Sparse | None = None,
    patience: int | None = None,
    l1: float | None = None,
    l2: float | None = None,
    clip_norm: float | None = None,
    class_weight: Literal['balanced'] | Mapping[Any, float] | Sequence[float] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    seed: int | None = None,
    time: Any = None,
    group: Any = None,
    sample_weight: Any = None,
    loss_weights: Mapping[Any, float] | None = None,
) -> Model:
    """Train a model on rows of data, going on from where it stands.

    Args:
        model: The Model to start from. It is not changed.
        X: The samples, along the first axis. For more than fits in memory: the path of a
            .npy, Parquet or CSV file; a Stream of batches; or a Function that gives batch
            0, 1, … and then `none`. A batch is a pair `(X, Y)`, or what a file would hold.
        Y: Each sample's target: numbers for a regressor, labels of any kind for a
            classifier. A model from `fit_table` takes a Table as X, and finds the targets
            there. An `autoencoder` or `incremental_pca` needs none. For a .npy file, it may
            be another's path; for a file or batches of Tables, it names the target's
            column, or several.
        epochs: How many times to go through the data; 100 if left out. A stream model goes
            through once, a row at a time.
        batch_size: How many samples make one update; 32 if left out.
        optimizer: Such as `adam()` or `sgd(0.1)`. Like `lr`, `loss`, `l1`, `l2` and
            `clip_norm`, it stays with the model, and is the model's own if left out.
        lr: A new learning rate, or schedule, for the optimizer.
        loss: "mse", "mae", "huber", "poisson", "quantile(0.9)" at any level,
            "cross_entropy", "binary_cross_entropy", or a function `(y, out)` that gives a
            Number or one value a sample.
        shuffle: Whether each epoch takes the rows in a new order.
        validation: A share of the rows to hold out, a pair `(X, Y)`, a Table or an
            encoder's X, whose loss after each epoch goes into `val_history`.
        patience: Early stopping: stop after this many epochs without a new lowest
            validation loss, and return the best epoch's model, or the given one if it is
            trained and no epoch beats it. Without `validation`, a tenth of the rows is held
            out.
        l1: Adds `l1 * sum(abs(w))` over the weights, but not the biases, to what is
            minimised.
        l2: Adds `l2 * sum(w .^ 2)` likewise.
        clip_norm: Shrinks any gradient that is longer than this. 0 turns clipping off.
        class_weight: "balanced" makes every class count alike, however rare. Or give a
            Record of weights by label, or a Vector with one for each output.
        checkpoint: A model file that is written every few seconds, on Ctrl-C and at the
            end. One that holds a more trained model is never replaced: resume from it with
            `load_model`.
        seed: Reseeds the random generator, and draws from it the key for shuffling and
            dropout.
        time: Each row's time, or its column's name. The share held out is then the latest
            rows.
        group: Each row's group, such as a patient, or its column's name. Whole groups are
            then held out; or with `time`, the latest rows of each.
        sample_weight: How much each row counts, or its column's name. Only their ratios
            matter.
        loss_weights: With several outputs, a Record of how much each one's loss counts; 1
            for any that it leaves out. It stays with the model.

    Returns:
        A new Model, with one more entry for each epoch in `loss_history` and `lr_history`.
    """

def compile(
    model: Model,
    optimizer: Mapping[str, Any] | None = None,
    loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
    l1: float | None = None,
    l2: float | None = None,
    clip_norm: float | None = None,
    replay: int | None = None,
    memory: int | None = None,
    lr: float | Mapping[str, Any] | None = None,
    loss_weights: Mapping[Any, float] | None = None,
) -> Model:
    """Set how a model learns, in `fit` and in `learn_one` alike, without training it.

    Args:
        model: The Model to start from. It is not changed.
        optimizer: Such as `adam()` or `sgd(0.1)`.
        loss: "mse", "mae", "huber", "poisson", "quantile(0.9)" at any level,
            "cross_entropy", "binary_cross_entropy", or a function `(y, out)` that gives a
            Number or one value a sample.
        l1: Adds `l1 * sum(abs(w))` over the weights, but not the biases, to what is
            minimised.
        l2: Adds `l2 * sum(w .^ 2)` likewise.
        clip_norm: Shrinks any gradient that is longer than this. 0 turns clipping off.
        replay: How many earlier samples each update of `learn_one`, `prequential` or a
            Learner also trains on, drawn at random from the memory. 0 turns replay off.
        memory: How many of the latest samples replay draws from; at first 1000.
        lr: A new learning rate, or schedule, for the optimizer.
        loss_weights: With several outputs, a Record of how much each one's loss counts; 1
            for any that it leaves out.

    Returns:
        A new Model. Whatever is left out stays as it was.
    """

def predict(
    model: Model | Learner,
    X: Any,
) -> Any:
    """Give a model's outputs for some samples.

    Args:
        model: Any Model; or a Learner, whose newest model is used.
        X: The samples, along the first axis; or a single sample. A model from `fit_table`
            takes a Table, or a Record.

    Returns:
        A row for each sample: quantities in the target's own units, or a classifier's
        logits.
    """

def predict_proba(
    model: Model | Learner,
    X: Any,
) -> Any:
    """Give a classifier's probability for each class.

    Args:
        model: A classifier; or a Learner, whose newest model is used.
        X: The samples, along the first axis; or a single sample. A model from `fit_table`
            takes a Table, or a Record.

    Returns:
        A row for each sample, with columns in the order of `model.classes`. A model with a
        single output gives one column: the probability of the second of its two classes.
    """

def predict_class(
    model: Model | Learner,
    X: Any,
    threshold: float | None = None,
) -> Any:
    """Give the most likely label for each sample.

    Args:
        model: A classifier; or a Learner, whose newest model is used.
        X: The samples, along the first axis; or a single sample. A model from `fit_table`
            takes a Table, or a Record.
        threshold: For two classes, the probability of the second above which it is chosen.

    Returns:
        The labels as training gave them: a Vector of Numbers or Bools, or a List of
        Strings. A graph with named outputs gives a Record, with a field for each one that
        classifies.
    """

def evaluate(
    model: Model,
    X: Any,
    Y: Any = None,
    positive: float | bool | str | Mapping[Any, float | bool | str] | None = None,
) -> dict[str, Any]:
    """Score a model on samples whose targets are known.

    Args:
        model: Any Model.
        X: The samples, along the first axis.
        Y: Their targets or labels. A model from `fit_table` finds them in the Table.
        positive: The class that `f1` scores, or a Record of these by output. Left out, it
            is the rarer of two classes in Y, or the later in a tie.

    Returns:
        The Record `{loss, accuracy, f1}` for a classifier, or `{loss, mae, rmse, r2}`.
        Where `f1` is that of one class, a further field `positive` says which. Named
        outputs each have such a Record, beside the model's whole `loss`.
    """

def predict_interval(
    model: Model | Learner,
    X: Any,
    level: float = 0.9,
) -> dict[str, Any]:
    """Give the range in which each sample's target is likely to lie.

    Args:
        model: A Model from `stream_regressor`, or one from `fit_table` that predicts a
            quantity; or a Learner that has either.
        X: The samples, or a single one, as for `predict`.
        level: The share of the targets that is to fall inside.

    Returns:
        The Record `{low, high}`: two Numbers for a Record or a Vector, and otherwise two
        Vectors.
    """

def accuracy(
    y: Any,
    predicted: Any,
) -> float:
    """Give the share of labels that were predicted rightly.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.

    Returns:
        A Number from 0 to 1.
    """

def precision(
    y: Any,
    predicted: Any,
    positive: float | bool | str | None = None,
) -> float:
    """Give the share of the samples put in a class that truly belong to it.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.
        positive: The class to score. Left out, it is 1 beside 0 or -1, `true` beside
            `false`, and else the rarer of two in `y`; beyond two, the result is the mean of
            each class's score.

    Returns:
        A Number from 0 to 1. A class that is never predicted scores 0.
    """

def recall(
    y: Any,
    predicted: Any,
    positive: float | bool | str | None = None,
) -> float:
    """Give the share of a class's samples that were found.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.
        positive: The class to score. Left out, it is 1 beside 0 or -1, `true` beside
            `false`, and else the rarer of two in `y`; beyond two, the result is the mean of
            each class's score.

    Returns:
        A Number from 0 to 1. A class that has no true sample scores 0.
    """

def f1(
    y: Any,
    predicted: Any,
    positive: float | bool | str | None = None,
) -> float:
    """Give the harmonic mean of precision and recall, which is high only if both are.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.
        positive: The class to score. Left out, it is 1 beside 0 or -1, `true` beside
            `false`, and else the rarer of two in `y`; beyond two, the result is the mean of
            each class's score.

    Returns:
        A Number from 0 to 1.
    """

def roc_auc(
    y: Any,
    scores: Any,
    classes: Sequence[float | bool | str | None] | None = None,
) -> float:
    """Give the area under the ROC curve: how well scores rank a class above the rest.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives: a column for each class. For two classes it may
            be one score a sample, of any range, that is higher for the later class.
        classes: The label of each column, as `model.classes` lists them. Left out, a
            model's probabilities bring their own, and other columns are the sorted labels.

    Returns:
        1 for a perfect ranking and 0.5 for one by chance. Beyond two classes, the mean over
        each class against the rest.
    """

def average_precision(
    y: Any,
    scores: Any,
    classes: Sequence[float | bool | str | None] | None = None,
    positive: float | bool | str | None = None,
) -> float:
    """Give the area under the precision-recall curve: how well scores pick out a rare class.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives, or one score a sample, as in `roc_auc`.
        classes: As in `roc_auc`.
        positive: The class to score, as in `precision`. Beyond two classes, the result is
            the mean of each class's score.

    Returns:
        1 for a perfect ranking, and about the class's share of the samples for one by
        chance.
    """

def log_loss(
    y: Any,
    scores: Any,
    classes: Sequence[float | bool | str | None] | None = None,
) -> float:
    """Give the mean of minus the logarithm of the probability that each true label was given.

    Args:
        y: The true labels.
        scores: What `predict_proba` gives: a column for each class. For two classes it may
            be one probability a sample, that of the later class.
        classes: As in `roc_auc`.

    Returns:
        A Number, 0 or more. Lower is better, and even odds on two classes give 0.69.
    """

def confusion_matrix(
    y: Any,
    predicted: Any,
) -> Any:
    """Count how often each true label was predicted as each label.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.

    Returns:
        A square Matrix, with true labels as rows and predicted ones as columns. Both run
        over the sorted labels that occur in either argument.
    """

def rmse(
    y: Any,
    predicted: Any,
) -> float:
    """Give the root of the mean squared error, in the target's own units.

    Args:
        y: The true values.
        predicted: As many predictions. A one-column Matrix counts as a Vector.

    Returns:
        A Number, 0 or more. With several targets, all their errors are pooled.
    """

def r2(
    y: Any,
    predicted: Any,
) -> float:
    """Give R², the share of the target's variance that the predictions explain.

    Args:
        y: The true values.
        predicted: As many predictions. A one-column Matrix counts as a Vector.

    Returns:
        1 for exact predictions, 0 for always giving the mean, and less for worse. With
        several targets, the mean over the columns.
    """

def fit_table(
    table: Any,
    target: str,
    hidden: int | Sequence[int] | None = None,
    task: Literal['classify', 'regress'] | None = None,
    dropout: float = 0,
    epochs: int | None = None,
    batch_size: int | None = None,
    optimizer: Mapping[str, Any] | None = None,
    lr: float | Mapping[str, Any] | None = None,
    loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | None = None,
    shuffle: bool = True,
    validation: float | _Rows | None = None,
    patience: int | None = 30,
    l1: float | None = None,
    l2: float | None = None,
    clip_norm: float | None = None,
    class_weight: Literal['balanced'] | Mapping[Any, float] | Sequence[float] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    seed: int | None = None,
    time: Any = None,
    group: Any = None,
    members: int = 8,
    categorical: str | Sequence[str] | None = None,
    sample_weight: Any = None,
    threshold: float | None = None,
) -> Model:
    """Train a model to predict a Table's column from the others, with text and missing values.

    Args:
        table: The rows to learn from. For more than fits in memory: the path of a Parquet
            or CSV file, a Stream of Tables, or a Function that gives Table 0, 1, … and then
            `none`.
        target: The name of the column to predict. Rows that lack it are left out, and
            counted.
        hidden: The width of each network's one block, or a Vector with a width for each
            block. Left out, it is [48, 48]. `[]` gives a linear model.
        task: "classify" or "regress". Text, or two values, is classified. From 3 to 20
            different whole numbers could be either, so they need this. Other numbers are
            regressed.
        dropout: The rate of a dropout layer in each block.
        epochs: The most times to go through the rows. Left out, it is 200 for a small
            Table, and fewer for a large one; five times that for a linear model, an
            `optimizer` or an `lr`.
        batch_size: How many rows make one update. Left out, it grows with the Table.
        optimizer: Such as `adam()`. Left out, it is `adamw` with a rate that falls on a
            cosine.
        lr: A learning rate, or schedule, for the optimizer.
        loss: As in `fit`, such as "poisson" for counts or "quantile(0.9)". Left out, it is
            "cross_entropy" or "mse".
        shuffle: Whether each epoch takes the rows in a new order. If not, the last rows are
            the ones held out.
        validation: Left out, each network holds out its own eighth of the rows to decide
            when to stop. Or give one share that all hold out, or a Table of other rows.
            With 0, all rows are trained on, for all the epochs.
        patience: A network stops after this many epochs without a new lowest validation
            loss, and keeps its best epoch. `none` runs all the epochs.
        l1: Adds `l1 * sum(abs(w))` over the weights to what is minimised.
        l2: Adds `l2 * sum(w .^ 2)` likewise.
        clip_norm: Shrinks any gradient that is longer than this.
        class_weight: "balanced" makes every class count alike; or weights, as in `fit`.
            They sway which label is chosen, but not the probabilities.
        checkpoint: A model file that is written as training goes on, as in `fit`.
        seed: Reseeds the random generator before the weights are drawn.
        time: The name of a column of times, or each row's. The latest rows are then held
            out.
        group: The name of a column of groups, such as patients, or each row's. Whole groups
            are then held out; or with `time`, the latest rows of each.
        members: How many networks are averaged. 1 gives one small network.
        categorical: The names of columns whose numbers are categories, such as postal
            codes.
        sample_weight: How much each row counts, or the name of a column that says so and is
            then not an input.
        threshold: For two classes, the probability of the second above which it is chosen.

    Returns:
        A trained Model that takes a Table, or a Record as one sample, and finds its columns
        by name. `fit`, `learn_one`, `evaluate` and `cross_validate` also find the target
        there.
    """

def fit_series(
    table: _Rows,
    target: str,
    horizon: int,
    time: str | None = None,
    group: str | Sequence[str] | None = None,
    known: str | Sequence[str] | None = None,
    season: int | None = None,
    seed: int | None = None,
) -> Model:
    """Train one model to forecast a series, or thousands.

    Args:
        table: A row for each reading. Each series' rows are in the order of time.
        target: The column to forecast. Values, and whole rows, may be missing.
        horizon: How many steps ahead to forecast. The longest series needs twice as many
            readings, and at least 8.
        time: The column of dates, seconds or step numbers. Left out, each row is a step.
        group: The column, or a List of those, that tells the series apart.
        known: The column, or a List of those, whose future is known, such as a promotion.
        season: How many steps a season has; 1 for none. Left out, it is found from the
            data.
        seed: Reseeds the random generator first, so that the model is the same every time.

    Returns:
        A Model for `forecast`, `plot_forecast`, `backtest` and `learn_one`. It holds each
        series' latest readings, and has the fields `horizon` and `season`.
    """

def forecast(
    model: Model,
    future: _Rows | None = None,
    level: float = 0.9,
) -> Table:
    """Forecast the steps after each series' last reading, with a prediction interval.

    Args:
        model: A Model from `fit_series`.
        future: If it has `known` columns: those, and its group and time columns, for each
            coming step. Rows of other steps are ignored.
        level: The share of the readings that the prediction interval is to hold.

    Returns:
        A Table with a row for each series and step: the group and time columns, `forecast`,
        `low` and `high`. Without a time column, `step` counts a series' rows from 0. Dates
        that came as text are given as ISO text.
    """

def backtest(
    model: Model,
    table: _Rows,
    origins: int = 3,
    level: float = 0.9,
    seed: int | None = None,
) -> dict[str, Any]:
    """Score forecasts from earlier moments, beside the naive and the seasonal naive ones.

    Args:
        model: A Model from `fit_series`. Only the arguments that it was made with are used.
        table: The rows, as for `fit_series`.
        origins: From how many moments to forecast. They lie a horizon apart, at the Table's
            end.
        level: As in `forecast`.
        seed: Reseeds the random generator first.

    Returns:
        A Record of two Tables. `scores` has each method's `mae`, `rmse` and `mase`, and the
        share of readings that the interval held, as `coverage`. `forecasts` has each
        forecast that was scored, with its `origin`, counted from 0, and the `actual`
        reading.
    """

def fit_images(
    folder: str | PathLike[str],
    backbone: str | PathLike[str] | Model | None = None,
    size: tuple[int, int] | None = None,
    seed: int | None = None,
) -> Model:
    """Train a classifier on a folder of pictures, on top of a pretrained network.

    Args:
        folder: A folder with a subfolder of pictures for each label.
        backbone: A name for `pretrained`; by default "timm/resnet18.a1_in1k". Or a Model
            that starts with a `picture_layer`, of which a classifier's last layer is left
            off.
        size: For a named backbone, the `[height, width]` that pictures are resized to. Half
            the sides take a quarter of the time.
        seed: Reseeds the random generator first.

    Returns:
        A classifier that takes paths and pictures of any size, and of which all but the
        last layer is frozen. `evaluate` and `fit` also take a folder, with no labels after
        it.
    """

def plot_forecast(
    model: Model,
    future: _Rows | None = None,
    level: float = 0.9,
    series: str | float | bool | Sequence[str | float | bool] | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a series' latest readings, and its forecast with the prediction interval.

    Args:
        model: A Model from `fit_series`.
        future: As in `forecast`.
        level: As in `forecast`.
        series: Which one to draw: its value in the group column, or a List for several
            columns. Left out, it is the first.
        title: The text above the figure. Left out, it names the series.
        xlabel: The text along the horizontal axis. Left out, it is the time column's name.
        ylabel: The text along the vertical axis. Left out, it is the target's name.

    Returns:
        A Figure.
    """

def cross_validate(
    model: Model,
    X: Any,
    Y: Any = None,
    folds: int = 5,
    epochs: int | None = None,
    batch_size: int | None = None,
    optimizer: Mapping[str, Any] | None = None,
    lr: float | Mapping[str, Any] | None = None,
    loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
    shuffle: bool | None = None,
    validation: float | None = None,
    patience: int | None = None,
    l1: float | None = None,
    l2: float | None = None,
    clip_norm: float | None = None,
    class_weight: Literal['balanced'] | Mapping[Any, float] | Sequence[float] | None = None,
    seed: int | None = None,
    time: Any = None,
    group: Any = None,
    positive: float | bool | str | Mapping[Any, float | bool | str] | None = None,
    scoring: Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str | Callable[..., Any] | Sequence[Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str] | Mapping[Any, Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str | Callable[..., Any]] | None = None,
    predictions: bool = False,
    sample_weight: Any = None,
) -> Any:
    """Estimate a model's quality on new data, by testing it on each part of the rows in turn.

    Args:
        model: The Model to start each fold from. One that is already trained gets new
            weights first, since it may have seen the rows that are to test it. Each setting
            of training that is left out here is as in its latest `fit` or `fit_table`.
        X: The samples, along the first axis.
        Y: Their targets or labels. A model from `fit_table` finds them in its Table.
        folds: How many parts to divide the rows into.
        epochs: As in `fit`. For a model that was fitted several times, they add up.
        batch_size: As in `fit`.
        optimizer: As in `fit`.
        lr: As in `fit`.
        loss: As in `fit`.
        shuffle: Whether the rows are put into folds at random, and shuffled in training.
            Left out, they are, except that overlapping windows are not split at random.
        validation: A share of each fold's training rows to hold out for `patience`.
        patience: As in `fit`. It never looks at the rows that test the fold.
        l1: As in `fit`.
        l2: As in `fit`.
        clip_norm: As in `fit`.
        class_weight: As in `fit`.
        seed: Reseeds the random generator before the rows are split.
        time: Each row's time, or its column's name. Each fold then trains on the past, and
            is tested on what follows.
        group: Each row's group, or its column's name. Each group is then tested whole, in
            one fold; or with `time`, each group's own past comes before its test.
        positive: As in `evaluate`. Left out, it is the rarer of two classes in all the
            rows.
        scoring: What to measure in place of `evaluate`'s scores: a metric's name, a
            function `(model, X, y)` of a fold's model and test rows, a List of names, or a
            Record of both.
        predictions: Whether to give each row's prediction too, by the model that did not
            see it.
        sample_weight: As in `fit`. It weighs the training rows, and not the scores.

    Returns:
        A Table with a row for each fold, and a column for each score. With `predictions`, a
        Record of that Table as `scores`; the `rows` of X that were tested, in order; and
        for each of them its `fold`, its target `y`, what was `predicted`, and a
        classifier's `probabilities`.
    """

def importance(
    model: Model,
    X: Any,
    Y: Any = None,
    scoring: Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str | Callable[..., Any] | None = None,
    goal: Literal['min', 'max'] | None = None,
    repeats: int = 5,
    positive: float | bool | str | Mapping[Any, float | bool | str] | None = None,
    seed: int | None = None,
) -> Table:
    """Measure how much a model relies on each column, by shuffling one at a time.

    Args:
        model: A trained Model.
        X: Rows that it was not trained on: a Table, an array, or a Record of a graph's
            inputs.
        Y: Their targets or labels. A model from `fit_table` finds them in its Table.
        scoring: One score, as in `cross_validate`. Left out, it is "log_loss" for a
            classifier, "rmse" for a regressor, and "loss" for a graph with several outputs.
        goal: "max" or "min": which way is better, if `scoring` is your own function.
        repeats: How many times each column is shuffled.
        positive: As in `evaluate`.
        seed: Reseeds the random generator before the shuffles.

    Returns:
        A Table with the `column`, its `importance` and that figure's `std` over the
        repeats, the most important first. The importance is how much worse the score gets,
        in its own units.
    """

def partial_dependence(
    model: Model,
    X: Any,
    column: str | int,
    values: ArrayLike | _Sparse | None = None,
) -> Table:
    """Show how the mean prediction changes with one column, while the others stay as they are.

    Args:
        model: A trained Model.
        X: The rows to average over: a Table, or an array.
        column: The name of a Table's column, or a place along an array's last axis.
        values: What to set the column to. Left out, they are its different values; or
            beyond 20, the 20 most frequent texts, or the median and a spread over the
            middle 90% of them.

    Returns:
        A Table with a row for each value. After the value comes the mean `prediction`, or
        each class's mean probability in columns such as `p_yes`.
    """

def tune(
    build: Callable[..., Any],
    settings: Mapping[Any, Any],
    X: Any,
    Y: Any = None,
    trials: int | None = None,
    seconds: float | None = None,
    scoring: Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str | Callable[..., Any] | None = None,
    goal: Literal['min', 'max'] | None = None,
    folds: int = 3,
    time: Any = None,
    group: Any = None,
    positive: float | bool | str | Mapping[Any, float | bool | str] | None = None,
    seed: int | None = None,
    sample_weight: Any = None,
) -> dict[str, Any]:
    """Search for the settings that give the best model, by cross-validation.

    Args:
        build: A function that takes a Record with one value for each setting, and gives a
            Model. It may train that with `fit` or `fit_table`, whose arguments can then be
            tuned too.
        settings: For each setting, a List or Vector of choices, or a range `{low, high}`. A
            range may add `log = true` to try each order of magnitude alike, and `whole =
            true`.
        X: The samples, as the model takes them.
        Y: Their targets or labels. A model from `fit_table` finds them in its Table.
        trials: The most combinations to try. Without this or `seconds`, it is 20.
        seconds: No trial starts after this long.
        scoring: One score, as in `cross_validate`. Left out, it is "log_loss" for a
            classifier, "rmse" for a regressor, and "loss" for a graph with several outputs.
        goal: "max" or "min": which way is better, if `scoring` is your own function.
        folds: How many folds score each trial.
        time: As in `cross_validate`.
        group: As in `cross_validate`.
        positive: As in `evaluate`.
        seed: Reseeds the random generator. The same seed gives the same trials.
        sample_weight: As in `fit`. It weighs the training rows, and not the scores.

    Returns:
        A Record with the best `settings`, their mean `score`, a `model` with them that is
        trained on all of X, and `trials`: a Table of each trial's settings, score and
        `std`, best first.
    """

def save_model(
    model: Model,
    path: str | PathLike[str],
) -> None:
    """Write a whole model to a file, from which it predicts and trains on exactly as it would
    have.

    Args:
        model: Any Model. A function of your own inside it must have a name.
        path: Where to write, by custom a name that ends in ".safetensors". A file that is
            there is replaced.

    Returns:
        Nothing.
    """

def load_model(
    path: str | PathLike[str],
    functions: Mapping[Any, Callable[..., Any]] | None = None,
) -> Model:
    """Read a model that `save_model` or a checkpoint wrote.

    Args:
        path: The model file.
        functions: The functions of your own that the model uses, by the names they were
            saved under. Builtins need not be listed.

    Returns:
        The Model as it was saved.
    """

def export_onnx(
    model: Model,
    path: str | PathLike[str],
    memory: bool = False,
) -> None:
    """Write a model's prediction to an ONNX file, which runs without Dalang.

    Args:
        model: Any Model that knows the size of its samples, as a trained one does.
        path: Where to write, by custom a name that ends in ".onnx". A file that is there is
            replaced.
        memory: Whether a stream model's remembered rows go into the file, which only its
            owner may then read. Without them, the file predicts as `forget(model)` does.

    Returns:
        Nothing.
    """

def sgd(
    lr: float | Mapping[str, Any] = 0.01,
    momentum: float = 0,
    nesterov: bool = False,
    averaging: int = 0,
) -> dict[str, Any]:
    """Describe stochastic gradient descent, with or without momentum.

    Args:
        lr: The learning rate, or a schedule such as `cosine_decay(0.1)`.
        momentum: The share of the previous step that carries over into the next.
        nesterov: Whether to look ahead along the momentum.
        averaging: As in `adam`.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def adam(
    lr: float | Mapping[str, Any] = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-08,
    averaging: int = 0,
) -> dict[str, Any]:
    """Describe Adam, which sizes each weight's step by its own recent gradients.

    Args:
        lr: The learning rate, or a schedule such as `cosine_decay(0.01)`.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the mean of their squares forgets.
        eps: Keeps the step finite where the gradients are zero.
        averaging: Above 0, the model's weights are the mean of the optimizer's over about
            so many of the latest updates.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def muon(
    lr: float | Mapping[str, Any] = 0.01,
    momentum: float = 0.9,
    weight_decay: float = 0.1,
    averaging: int = 0,
    rms: float = 0.2,
) -> dict[str, Any]:
    """Describe Muon, which moves each weight matrix equally far in all of its directions.

    Args:
        lr: The learning rate, or a schedule such as `one_cycle(0.02)`.
        momentum: How slowly the mean of the gradients forgets.
        weight_decay: Each step takes the share `lr * weight_decay` off every weight and
            bias.
        averaging: As in `adam`.
        rms: The root mean square of a matrix's step, in units of `lr`. With 1, the rates
            that suit Adam suit Muon too.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def adamw(
    lr: float | Mapping[str, Any] = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-08,
    weight_decay: float = 0.01,
    averaging: int = 0,
) -> dict[str, Any]:
    """Describe AdamW: Adam, with every parameter also shrinking a little at each step.

    Args:
        lr: The learning rate, or a schedule.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the mean of their squares forgets.
        eps: Keeps the step finite where the gradients are zero.
        weight_decay: Each step takes the share `lr * weight_decay` off every weight and
            bias.
        averaging: As in `adam`.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def nadam(
    lr: float | Mapping[str, Any] = 0.002,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-08,
    momentum_decay: float = 0.004,
) -> dict[str, Any]:
    """Describe Nadam: Adam with Nesterov's look-ahead momentum.

    Args:
        lr: The learning rate, or a schedule.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the mean of their squares forgets.
        eps: Keeps the step finite where the gradients are zero.
        momentum_decay: How quickly the momentum rises from half of `beta1` to all of it.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def adamax(
    lr: float | Mapping[str, Any] = 0.002,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-08,
) -> dict[str, Any]:
    """Describe Adamax, which sizes each weight's step by its largest recent gradient.

    Args:
        lr: The learning rate, or a schedule.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the largest gradient fades.
        eps: Keeps the step finite where the gradients are zero.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def adagrad(
    lr: float | Mapping[str, Any] = 0.01,
    eps: float = 1e-10,
) -> dict[str, Any]:
    """Describe Adagrad, which slows each weight down as its gradients add up.

    Args:
        lr: The learning rate, or a schedule.
        eps: Keeps the step finite where the gradients are zero.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def rmsprop(
    lr: float | Mapping[str, Any] = 0.01,
    rho: float = 0.99,
    eps: float = 1e-08,
    momentum: float = 0,
) -> dict[str, Any]:
    """Describe RMSprop, which divides each gradient by the size of its recent ones.

    Args:
        lr: The learning rate, or a schedule.
        rho: How slowly the mean of the squared gradients forgets. PyTorch calls it `alpha`.
        eps: Keeps the step finite where the gradients are zero.
        momentum: The share of the previous step that carries over into the next.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def adadelta(
    lr: float | Mapping[str, Any] = 1.0,
    rho: float = 0.9,
    eps: float = 1e-06,
) -> dict[str, Any]:
    """Describe Adadelta, which takes each weight's rate from the size of its recent steps.

    Args:
        lr: A factor on every step, or a schedule. It is rarely changed.
        rho: How slowly both running means forget.
        eps: Sets the size of the first steps, and keeps every step finite.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def ftrl(
    lr: float | Mapping[str, Any] = 0.1,
    beta: float = 1,
    l1: float = 0,
    l2: float = 0,
) -> dict[str, Any]:
    """Describe FTRL-Proximal, which can keep the weights of useless features at exactly zero.

    Args:
        lr: The learning rate, the paper's alpha; or a schedule.
        beta: Keeps the first steps small, while few gradients have been seen.
        l1: A weight at zero stays there until its gradients add up to more than this.
        l2: Damps every step.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def online_newton(
    lr: float | Mapping[str, Any] = 1.0,
    eps: float = 1,
) -> dict[str, Any]:
    """Describe Online Newton Step, a second-order method for models of up to 10,000
    parameters.

    Args:
        lr: A factor on every step, the paper's 1 / gamma; or a schedule.
        eps: The curvature that it assumes before any data. A larger one makes the first
            steps smaller.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.
    """

def step_decay(
    lr: float,
    every: int,
    factor: float,
    smooth: bool = False,
) -> dict[str, Any]:
    """Describe a learning rate that shrinks by a factor at regular intervals.

    Args:
        lr: The first rate.
        every: How many updates lie between two cuts. One batch, or one `learn_one`, is an
            update.
        factor: What each cut multiplies the rate by.
        smooth: Whether to spread each cut over its updates, which gives exponential decay.

    Returns:
        A Record to give to an optimizer as `lr`.
    """

def cosine_decay(
    lr: float,
    steps: int | None = None,
    warmup: int = 0,
    floor: float = 0.01,
) -> dict[str, Any]:
    """Describe a learning rate that glides down along half a cosine wave.

    Args:
        lr: The highest rate.
        steps: The update at which it reaches its floor. Left out, it spans each `fit` anew.
        warmup: How many updates it first takes to climb to `lr`.
        floor: The last rate, as a share of `lr`.

    Returns:
        A Record to give to an optimizer as `lr`.
    """

def one_cycle(
    lr: float,
    steps: int | None = None,
    rise: float = 0.3,
) -> dict[str, Any]:
    """Describe a learning rate that climbs to a peak, and then falls to almost nothing.

    Args:
        lr: The highest rate, which can be several times what a constant rate could.
        steps: How many updates the cycle takes. Left out, it spans each `fit` anew.
        rise: The share of them in which it climbs.

    Returns:
        A Record to give to an optimizer as `lr`.
    """

def reduce_on_plateau(
    lr: float,
    factor: float = 0.5,
    patience: int = 5,
) -> dict[str, Any]:
    """Describe a learning rate that is cut whenever the loss stops falling.

    Args:
        lr: The first rate.
        factor: What each cut multiplies the rate by.
        patience: How many epochs in a row without a new lowest loss bring a cut.

    Returns:
        A Record to give to an optimizer as `lr`.
    """

def stream_classifier(
    target: str | None = None,
    seed: int | None = None,
    memory: int = 1024,
    size: Literal['small', 'medium', 'large'] = 'medium',
) -> Model:
    """Make a classifier that starts empty, and learns from raw rows as they come.

    Args:
        target: The column that holds the label, in Records and Tables. Left out, each
            sample is a Vector or a Record, and its label is given after it.
        seed: Reseeds the random generator first, so that the model is the same every time.
        memory: How many of the latest rows it remembers.
        size: How large its networks are. "small" is quicker, and "large" learns more from a
            long, steady stream.

    Returns:
        A Model that has learned nothing yet.
    """

def stream_regressor(
    target: str | None = None,
    seed: int | None = None,
    memory: int = 1024,
    size: Literal['small', 'medium', 'large'] = 'medium',
) -> Model:
    """Make a model that starts empty, and learns to predict a number from raw rows as they
    come.

    Args:
        target: The column that holds the number, in Records and Tables. Left out, each
            sample is a Vector or a Record, and its number is given after it.
        seed: Reseeds the random generator first, so that the model is the same every time.
        memory: How many of the latest rows it remembers.
        size: How large its networks are. "small" is quicker, and "large" learns more from a
            long, steady stream.

    Returns:
        A Model that has learned nothing yet.
    """

def forget(
    model: Model,
) -> Model:
    """Give a model without the rows that it remembers, so that it can be handed on.

    Args:
        model: Any Model. It is not changed.

    Returns:
        A Model with the same weights. A stream model has lost its remembered rows and its
        last targets, a detector its readings and stretches, one from `fit_series` its
        series, and any other its replay memory and any state from `advance`. They fill
        again.
    """

def learn_one(
    model: Model,
    x: Any,
    y: Any = None,
    weight: float | None = None,
) -> Model:
    """Update a model with a single sample.

    Args:
        model: Any Model, new or already fitted. It is not changed.
        x: One sample, such as a row `X[i, :]`. A stream or table model takes a Record, and
            one from `fit_series` its next reading, as a Record or a bare Number.
        y: Its target or label. A model that knows its target's name finds it in `x`, and an
            encoder or a detector needs none. If it is missing, a stream model stays as it
            is.
        weight: For a stream model, how much the sample counts beside the others; at first
            1.

    Returns:
        The Model after one step of its optimizer.
    """

def predict_one(
    model: Model | Learner,
    x: Any,
    proba: bool = False,
    id: float | str | None = None,
) -> Any:
    """Predict a single sample, with the least delay.

    Args:
        model: Any Model; or a Learner, whose newest model is used.
        x: One sample, such as a row `X[i, :]`. A stream or table model takes a Record, and
            never reads the target in it.
        proba: Whether a classifier gives its probabilities instead of a label.
        id: For a Learner, a Number or String under which it keeps the sample, until
            `submit(learner, id = …, y = …)` brings the target.

    Returns:
        A classifier's label, which is `none` until it has seen one. Otherwise the model's
        output for this sample: a Number if there is just one.
    """

def advance(
    model: Model,
    x: Any,
    y: Any = None,
    proba: bool = False,
) -> list[Any]:
    """Take one time step with a recurrent or causal convolutional model, which keeps its
    state.

    Args:
        model: A Model of sequences that looks only backwards, new or already fitted. It is
            not changed. One that has no state yet starts a sequence.
        x: One step: a Vector of its channels, a Number if there is just one, or a token.
        y: The target or label for this step. If it is given, the model also learns.
        proba: Whether a classifier gives its probabilities instead of a label.

    Returns:
        The pair `(output, model)`. The output is what `predict_one` gives for the whole
        sequence so far, or its last step, from before `y` was learned. The Model is ready
        for the next step.
    """

def reset_state(
    model: Model,
    through: int | None = None,
) -> Model:
    """Give a model that is about to take the first step of a new sequence.

    Args:
        model: A Model that `advance` takes. It is not changed.
        through: Through how many of the latest steps it is to learn. More steps find longer
            effects, and take longer. By default it stays as it was, which is 16 at first.

    Returns:
        A Model with the same weights and a state of zeros. As it has a state, a Learner
        gives it one step at a time, and `export_onnx` writes one step. `forget` takes the
        state away.
    """

def prequential(
    model: Model,
    X: Any,
    Y: Any = None,
    delay: int | None = None,
    weight: ArrayLike | _Sparse | None = None,
) -> dict[str, Any]:
    """Go through a stream's rows in order, predicting each before learning it.

    Args:
        model: A Model, new or already trained, but not a detector or one from `fit_series`.
            It is not changed.
        X: The samples, along the first axis, in the order in which they came.
        Y: Each sample's target or label. A model that knows its target's name takes a Table
            as X, and finds the targets there.
        delay: How many more rows are predicted before a row's target is known. If left out
            it is 0; or if the targets overlap, as those from `windows` do, their horizon
            less 1.
        weight: For a stream model, how much each row counts in learning, though not in the
            scores.

    Returns:
        A Record. `model` has learned every row. `predictions` holds what `predict_one` gave
        for each, with NaN or `none` before a classifier's first label. `accuracy` or `mae`
        scores them all, and `baseline` is the same score for the best naive baseline: the
        last known target, or the majority label or the mean so far. For windows of a
        series, repeating the last known value over the whole horizon is a guess too.
        `errors` and `baseline_errors` have each row's absolute error, or 1 for a wrong
        label, and `drifts` the rows at which the errors leapt; `plot_stream` draws them. A
        stream model adds `recent_error`, `naive_error` and `shares`, as `status` does.
    """

def start_learner(
    model: Model,
    budget_ms: float | None = None,
    queue: int = 10000,
    checkpoint: str | PathLike[str] | None = None,
    checkpoint_every: float = 30,
    protect: bool = True,
    example: tuple[Any, Any] | None = None,
    missing: Any = None,
    valid: ArrayLike | _Sparse | Mapping[Any, ArrayLike | _Sparse] | None = None,
    pending: int = 10000,
) -> Learner:
    """Start training a model in the background, on the samples that `submit` hands over.

    Args:
        model: A Model, new or already trained, but not one from `fit_series`. It is not
            changed.
        budget_ms: The milliseconds within which 99 in 100 calls of `submit` and
            `predict_one` return. A full queue then drops its oldest sample; without a
            budget, `submit` waits. A budget that this model cannot meet on this machine is
            an error.
        queue: How many samples may wait to be learned.
        checkpoint: A model file that is written as it goes, by `stop`, and however the
            script ends. One that holds a more trained model is never replaced: resume with
            `load_model`.
        checkpoint_every: The seconds between checkpoints.
        protect: Whether to reject a sample that cannot be learned, such as one with NaN, to
            undo an update that is not finite, and to bound how hard one error pulls.
        example: One sample `(x, y)`, which is not learned. A budget needs it if the model
            cannot know its samples' sizes, such as the length of a sequence. For an
            encoder, `y` is `none`. An empty stream model needs none, but starts sooner to
            learn with one.
        missing: What stands for a missing value, such as -9999; or several such; or a
            Record of them with names as for `valid`. A sample that has one is rejected, but
            a table or stream model fills such a feature in.
        valid: The range of the inputs, `[low, high]`, or a Matrix with such a row for each
            feature. A sample outside it is rejected. A Record gives ranges by name: for `x`
            and `y`, a graph's inputs and outputs, or columns, which a stream model need not
            have seen.
        pending: How many samples that were predicted with an `id` may wait for their
            targets. To make room, the oldest is forgotten.

    Returns:
        A Learner. Unlike a Model it is a handle: every copy of it is the same Learner.
    """

def submit(
    learner: Learner,
    x: Any = None,
    y: Any = None,
    weight: float | None = None,
    id: float | str | None = None,
) -> None:
    """Hand a Learner one sample, without waiting for it to be learned.

    Args:
        learner: A Learner that has not been stopped.
        x: One sample, as for `learn_one`. It is copied.
        y: Its target or label. A model that knows its target's name finds it in `x`, and an
            encoder needs none.
        weight: For a stream model, how much the sample counts beside the others; at first
            1.
        id: In place of `x`: the `id` that `predict_one` was given with the sample.

    Returns:
        Nothing.
    """

def snapshot(
    learner: Learner,
) -> Model:
    """Give a Learner's newest model, while it goes on learning.

    Args:
        learner: Any Learner.

    Returns:
        An ordinary Model, which later samples do not change. Queued samples are not in it
        yet.
    """

def status(
    learner: Learner,
) -> dict[str, Any]:
    """Tell how a Learner is doing.

    Args:
        learner: Any Learner.

    Returns:
        A Record. `submitted` is always `learned + queued + dropped + rejected`.
        `rejections` counts the rejected samples by reason, and `rollbacks` those whose
        update was undone. `unusual` counts the learned ones that lay far out. `health` is
        "warming_up", "nominal", "drifting" or "degraded". `p50_ms` and `p99_ms` time the
        last 2000 calls of `submit` and `predict_one`, and `over_budget` counts all that
        took too long. `lag_ms` is the age of the oldest sample that is yet to be learned.
        `pending` samples wait under an `id`, and `forgotten` ones no longer do. `paused` is
        a Bool. `recent_error` is the absolute error, or the share of wrong labels, over
        about 200 samples, each predicted before it was learned, and `naive_error` is the
        same for the better naive baseline. They are NaN unless it is a stream model, or
        takes a Vector and gives one number or label. `shares` has each part's share in a
        stream model's mix. A detector also has `alarms`: a List of the last 100, each with
        its `row`, `score` and `channels`.
    """

def stop(
    learner: Learner,
) -> Model:
    """Let a Learner learn what is queued, write its checkpoint and end.

    Args:
        learner: Any Learner. Afterwards it still predicts, but takes no more samples.

    Returns:
        Its last Model.
    """

def pause(
    learner: Learner,
) -> None:
    """Keep a Learner's model as it is, until `resume`.

    Args:
        learner: Any Learner. It still predicts, and queues what is submitted.

    Returns:
        Nothing, once the update that was under way has ended.
    """

def resume(
    learner: Learner,
) -> None:
    """Let a paused Learner learn again, starting with what was queued meanwhile.

    Args:
        learner: Any Learner.

    Returns:
        Nothing.
    """

def swap(
    learner: Learner,
    model: Model,
    example: tuple[Any, Any] | None = None,
) -> Model:
    """Give a running Learner another model, which predicts and learns from now on.

    Args:
        learner: A Learner that has not been stopped. If it is paused, it stays so.
        model: As for `start_learner`. It gets the samples that are queued, and those that
            wait under an `id`.
        example: As for `start_learner`, whose example serves if this is left out.

    Returns:
        The Model that it had.
    """

def anomaly_detector(
    false_alarms: float = 0.001,
    patience: int = 1000,
    seed: int | None = None,
) -> Model:
    """Make a detector that learns what is usual for one sensor or many, with no labels.

    Args:
        false_alarms: How many alarms a row may be expected on healthy data: 0.001 is one in
            a thousand rows. It sets the alarms, and leaves the scores as they are.
        patience: For how many rows a fault is kept from being learned. Then it is the new
            normal, and its channels start afresh. A young detector waits no more rows than
            it has learned.
        seed: Reseeds the random generator, as for other models. A detector draws no
            numbers, so its scores are the same with any seed.

    Returns:
        A Model that has learned nothing yet. It scores 0 for its first 160 rows.
    """

def detect(
    detector: Model,
    X: Any,
    learn: bool = True,
) -> dict[str, Any]:
    """Score each row of a series from the rows before it, and give one alarm for each episode.

    Args:
        detector: What `anomaly_detector` gave, new or trained. It is not changed.
        X: The rows in order of time: a Table, a Matrix, or a Vector of one channel's
            readings.
        learn: Whether it goes on learning what is usual. If not, it only follows the
            readings, and must have learned 160 rows before.

    Returns:
        A Record. `scores` has a Number for each row: healthy data reaches a score of s
        about once in 10^s rows. `alarms` is a Table of episodes, with the `row` of the
        alarm, the `last` row that scored high, the highest `score` and the `channels` to
        blame. `model` is the detector after the last row, ready for the next ones.
    """

def score_one(
    detector: Model | Learner,
    x: Any,
    details: bool = False,
) -> Any:
    """Tell how unusual one row would be, if it came next.

    Args:
        detector: What `anomaly_detector` gave. It is not changed, so give it the row with
            `learn_one` afterwards. Or a Learner of one, which first learns what is queued,
            since a score depends on the rows just before.
        x: One row: a Number, a Vector or a Record.
        details: Whether to tell of the alarm too.

    Returns:
        The score. Healthy data reaches a score of s about once in 10^s rows. With
        `details`, a Record of the `score`, whether this row raises an `alarm`, and a List
        of the `channels` to blame, which is empty unless the row starts an episode or keeps
        one going.
    """

def incremental_pca(
    components: int,
    forget: float = 0,
) -> Model:
    """Build a model that finds the directions in which samples vary most, in a batch or a
    stream.

    Args:
        components: How many directions to keep: the length of the code.
        forget: The share of its weight that the past loses with each new sample. With 0.01,
            the components describe about the last 100 samples.

    Returns:
        A Model for `fit(X)` and `learn_one(x)`, with two more fields. `components` has a
        row of length 1 for each direction, or of zeros until the samples have varied in
        that many. `explained_variance` is the variance along each. Samples may have any
        shape.
    """

def autoencoder(
    input_shape: int | Sequence[int],
    hidden: int | Sequence[int],
    code_dim: int,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a network that squeezes each sample into a short code, and rebuilds it from that.

    Args:
        input_shape: One sample's size: a count of features, `[steps, channels]`, or
            `[height, width, channels]`.
        hidden: The width of each layer before the code; for images, its channels.
        code_dim: How many numbers the code has.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises the samples itself.

    Returns:
        An untrained Model for `fit(X)` and `learn_one(x)`, with the loss "mse" and the
        optimizer `adam()`. To teach it to remove noise, give it targets: `fit(noisy,
        clean)`.
    """

def forecaster(
    in_dim: int,
    hidden: int | Sequence[int],
    horizon: int,
    cell: Literal['lstm', 'gru', 'rnn'] = 'gru',
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a network that reads a window of a series, and forecasts the steps that follow.

    Args:
        in_dim: How many channels a step has. X is samples x steps x channels, of any
            length.
        hidden: The width of the recurrent layer that reads the window, or of each in a
            stack.
        horizon: How many steps it forecasts.
        cell: The kind of recurrent layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel, and its targets, itself.

    Returns:
        An untrained Model with the loss "mae" and `l2 = 0.0003`, under `adam()`. It takes
        the X and y of `windows`: a forecast is horizon x channels, or a Vector if it has
        one channel. It is a median; for the mean, train with `loss = "mse"`.
    """

def encode(
    model: Model,
    X: Any,
) -> Any:
    """Give the code of each sample.

    Args:
        model: A Model from `incremental_pca`, `autoencoder` or `forecaster`.
        X: The samples, along the first axis; or a single sample.

    Returns:
        A Matrix with a row for each sample, or a Vector for a single one.
    """

def decode(
    model: Model,
    Z: ArrayLike | _Sparse,
) -> Any:
    """Give what each code stands for.

    Args:
        model: A Model from `incremental_pca`, `autoencoder` or `forecaster`.
        Z: The codes, as the rows of a Matrix; or a single code.

    Returns:
        Samples in their own shape and units, or a forecaster's forecasts. A single code
        gives a single one, without the first axis.
    """

def reconstruction_error(
    model: Model,
    X: Any,
) -> Any:
    """Measure how much of each sample is lost in its code.

    Args:
        model: A Model from `incremental_pca` or `autoencoder`.
        X: The samples, along the first axis; or a single sample.

    Returns:
        Each sample's mean squared error: a Vector, or a Number for a single one. A model
        that scales measures each channel in its standard deviations, and any other in its
        own units.
    """

def relative_layer(
    layers: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    channels: int,
) -> dict[str, Any]:
    """Describe a layer that shows a window to other layers without its level and its spread.

    Args:
        layers: A layer, or a List of them, that makes a Vector of steps x channels.
        channels: How many channels a step has.

    Returns:
        A Record with its `kind` and these arguments. The layer gives that Vector, then each
        channel's level, and then each channel's spread.
    """

def absolute_layer(
    layers: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    channels: int,
) -> dict[str, Any]:
    """Describe a layer that puts back the level and the spread that `relative_layer` took out.

    Args:
        layers: A layer, or a List of them. They read the Vector that comes before the
            levels and spreads. With several channels, their last size must be `channels`.
        channels: As in the `relative_layer`.

    Returns:
        A Record with its `kind` and these arguments. The layer gives `level + spread *
        layers(x)`.
    """

def read_video(
    path: str | PathLike[str],
    size: tuple[int, int] | None = None,
    gray: bool = False,
    audio_above: float | None = None,
) -> Any:
    """Read a video one frame at a time, each with its own sound, in constant memory.

    Args:
        path: A local file, such as an MP4, MOV, WebM, MKV, AVI or GIF.
        size: The `[height, width]` to scale each frame to.
        gray: Whether to give one channel of brightness in place of red, green and blue.
        audio_above: A frame whose `level` is not above this is `none`, and is not
            converted.

    Returns:
        A Stream of Records `{time, frame, audio, level}`: the seconds since the first
        frame; the picture, as height × width × channels in 0 … 1; a Vector of its sound, of
        one length for the whole video; and the root mean square of that. In a video with no
        sound, `audio` is empty and `level` is 0.
    """

def read_audio(
    path: str | PathLike[str],
) -> dict[str, Any]:
    """Read all the sound of a sound file or a video.

    Args:
        path: A local file, such as a WAV, FLAC, MP3, Ogg, M4A or MP4.

    Returns:
        A Record `{samples, rate}`: a Vector with the mean of the channels, where full scale
        is −1 … 1, and the number of samples in a second.
    """

def read_image(
    path: str | PathLike[str],
    size: tuple[int, int] | None = None,
    gray: bool = False,
) -> Any:
    """Read a picture as an array, the right way up.

    Args:
        path: A local file, such as a PNG, JPEG, WebP, TIFF or BMP. A video gives its first
            frame.
        size: The `[height, width]` to scale it to.
        gray: Whether to give one channel of brightness in place of red, green and blue.

    Returns:
        An Array of height × width × channels in 0 … 1, with 3 channels, or 1 if `gray`.
    """

def read_images(
    folder: str | PathLike[str],
    size: tuple[int, int],
    gray: bool = False,
) -> dict[str, Any]:
    """Read a folder of pictures as one batch, with labels from its subfolders.

    Args:
        folder: A folder with a subfolder of pictures for each label, or with just pictures.
        size: The `[height, width]` to scale each one to.
        gray: Whether to give one channel of brightness in place of red, green and blue.

    Returns:
        A Record `{pictures, labels, paths}`: an Array of pictures × height × width ×
        channels in 0 … 1; a List with the name of each one's subfolder, or `none` if there
        are no subfolders; and a List of their paths, in the order of `list_files`.
    """

def spectrogram(
    samples: ArrayLike | _Sparse,
    size: int,
    hop: int,
) -> Any:
    """Measure how strong each frequency is in each short stretch of a signal.

    Args:
        samples: The signal, such as the `samples` of `read_audio` or a frame's `audio`.
        size: The samples in one window. More tell frequencies apart better, and times
            worse.
        hop: The samples from the start of one window to the start of the next.

    Returns:
        A Matrix of magnitudes, with a row for each whole window and `floor(size / 2) + 1`
        columns. Row i starts at sample `i * hop`, and column k is the frequency `k * rate /
        size`.
    """

def attention(
    Q: Any,
    K: Any,
    V: Any,
    mask: Any = None,
    causal: bool = False,
) -> dict[str, Any]:
    """Give each query a mean of the values, weighted by how well their keys match it.

    Args:
        Q: The queries, a row each; a Vector is a single query. Axes before the last two are
            batches or heads, and are the same in `K` and `V`.
        K: The keys, a row each, as wide as the queries.
        V: The values, a row for each key.
        mask: True (or 1) where a query may look. It is a Vector with an element for each
            key, or has the axes of `weights`, where a size of 1 stands for all.
        causal: Whether query `i` sees only the keys 0 to `i`.

    Returns:
        The Record `{output, weights}`. Each has a row for each query; `weights` has a
        column for each key.
    """

def attention_layer(
    dim: int,
    heads: int = 1,
    causal: bool = False,
) -> dict[str, Any]:
    """Describe a self-attention layer, in which each step attends to the steps that bear on
    it.

    Args:
        dim: How many channels a step has, before and after. A sample is steps x channels.
        heads: Into how many groups the channels are cut, each with its own weights over the
            steps.
        causal: Whether a step sees only itself and earlier ones.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{query,
        key, value, output}`, each `{w, b}` but for `key`, where a bias has no effect. In a
        graph it also takes the nodes `(sequence, mask)`: the mask is samples x steps, and
        false where there is padding.
    """

def cross_attention_layer(
    dim: int,
    context_dim: int,
    heads: int = 1,
) -> dict[str, Any]:
    """Describe a layer in which the steps of one sequence draw on those of another.

    Args:
        dim: How many channels the queries have, and the result.
        context_dim: How many channels the context has. Its length may differ from theirs.
        heads: Into how many groups the channels are cut, each with its own weights over the
            steps.

    Returns:
        A Record with its `kind` and these arguments, for a graph. It takes the nodes
        `(queries, context)`, or `(queries, context, mask)` with a mask of samples x context
        steps that is false where there is padding. Its `params` are as those of
        `attention_layer`.
    """

def positional_layer(
    steps: int,
    dim: int,
    learned: bool = True,
) -> dict[str, Any]:
    """Describe a layer that adds to each step a vector that tells its place in the sequence.

    Args:
        steps: The longest sequence that it takes. Shorter ones use the first places.
        dim: How many channels a step has.
        learned: Whether training changes the vectors.

    Returns:
        A Record with its `kind` and these arguments. If `learned`, its `params` in a model
        are `{w}`, with a row for each place.
    """

def transformer_layer(
    dim: int,
    heads: int,
    hidden: int | None = None,
    dropout: float = 0,
    causal: bool = False,
) -> dict[str, Any]:
    """Describe a transformer block: attention across the steps, then dense layers within each.

    Args:
        dim: How many channels a step has, before and after. A sample is steps x channels.
        heads: How many attention heads share the channels.
        hidden: The width between the two dense layers. Left out, it is four times `dim`.
        dropout: The rate of dropout on what each half of the block adds.
        causal: Whether a step sees only itself and earlier ones.

    Returns:
        A Record with its `kind` and these arguments. In a graph it also takes the nodes
        `(sequence, mask)`, as `attention_layer` does.
    """
