"""What people search for that is in the manual, and in no one builtin."""

from dalang.reference.search import Page

_TOPICS = {
    "tutorial.md": (
        "A first model, from a CSV file to a saved network.",
        "tutorial, getting started, quick start, introduction, hello world, beginner",
    ),
    "language.md#statements": (
        "Loops and conditions: `for x in xs`, `for i = 1 to n`, `while`, `if` and `try`, each "
        "closed by `end`.",
        "for, for loop, while, while loop, loop, iterate, if, if else, if statement, condition, "
        "control flow, break, continue, try catch, exception, error handling",
    ),
    "language.md#functions": (
        "Functions: `function name(x)` … `end`, `name(x) := …` and `x => …`.",
        "function, define a function, def, lambda, anonymous function, return, default arguments, "
        "closure, scope, global variable",
    ),
    "language.md#values": (
        "Numbers, Strings, arrays, Lists and Records.",
        "data types, dictionary, dict, struct, record, list, tuple, array literal, boolean",
    ),
    "language.md#strings": (
        'Values inside text: "the mean is {x:.2f}".',
        "string interpolation, format a string, f-string, format a number, printf, escape",
    ),
    "language.md#operators": (
        "`*` is the matrix product, and `.*` works element by element.",
        "operators, matrix multiplication, matmul, element-wise, broadcasting, modulo, power, pipe",
    ),
    "language.md#indexing": (
        "Indices start at 0, and a slice includes both ends: `v[0:2]`, `M[:, 1]`, `v[v > 2]`.",
        "indexing, slicing, slice an array, boolean mask, subset, last element",
    ),
    "language.md#imports": (
        'Code from another file: `import "file.da"`.',
        "import, module, include a file, library",
    ),
    "files.md#missing-values": (
        "How missing values are read and written.",
        "missing values, missing data, nan, null, na, empty cells",
    ),
    "training.md#scaling": (
        "A model scales its own inputs, with `scale = true`.",
        "normalize, standardize, feature scaling, scale features, z-score, standard scaler, "
        "min-max scaling, preprocessing, normalize data, normalize inputs",
    ),
    "training.md#losses-and-penalties": (
        "Losses, and L1 and L2 regularization of the weights.",
        "regularization, l1, l2, weight decay, ridge, lasso, loss function, custom loss, "
        "gradient clipping, class weights, imbalanced data, sample weights",
    ),
    "training.md#validation-and-early-stopping": (
        "`validation` holds rows out, and `patience` stops training early.",
        "early stopping, validation set, overfitting, patience",
    ),
    "training.md#learning-rates": (
        "Learning rates, and the schedules that change them.",
        "learning rate, learning rate schedule, scheduler, warmup",
    ),
    "model-files.md#checkpoints": (
        "Saving while training, and going on from there.",
        "checkpoint, resume training",
    ),
    "training.md#labels": (
        "A classifier takes labels of any kind, and gives them back.",
        "labels, label encoding, string labels, multiclass",
    ),
    "hardware.md#cores": ("Training on several cores.", "cpu cores, parallel, multicore, threads"),
    "hardware.md#gpus": ("Training on a GPU.", "gpu, cuda, nvidia, accelerator, device"),
    "hardware.md#several-machines": (
        "Training on several machines.",
        "distributed training, several machines, data parallel, multi-node",
    ),
    "python.md": (
        "Scripts and models inside a Python program.",
        "python, python api, call from python, embed in python",
    ),
    "notebooks.md": ("The Jupyter kernel and the `%%da` magic.", "jupyter, notebook, ipython"),
    "repl.md": (
        "The `da` command and the REPL.",
        "repl, command line, cli, interactive shell, run a script",
    ),
    "performance.md": ("Measured speed.", "performance, speed, benchmark, latency"),
}

TOPICS = {
    f"docs/{place}": Page("", tuple(keywords.split(", ")), summary)
    for place, (summary, keywords) in _TOPICS.items()
}
"""By their place in the repository. The site's build fails if one is not there."""
