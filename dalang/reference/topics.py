"""What people search for that is in the manual, and in no one builtin.

The manual is not installed, so this is all that `da help` knows of it. Every page needs a topic.
"""

from dalang.reference.search import Page

_TOPICS = {
    "tutorial.md": (
        "A first model, from a CSV file to a saved network.",
        "tutorial, getting started, quick start, introduction, hello world, beginner",
    ),
    "install.md": (
        "Installing Dalang and its optional extras.",
        "install, installation, pip, setup, upgrade, requirements, windows, macos",
    ),
    "coming-from.md": (
        "What other tools call things, and what differs here.",
        "pytorch, keras, tensorflow, numpy, pandas, matlab, equivalent, differences, migrate, "
        "cheat sheet",
    ),
    "language.md#lines-and-names": (
        "`#` starts a comment, and a statement ends at a newline or a `;`.",
        "syntax, comment, variable, keywords, line continuation",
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
        "indexing, slicing, slice an array, boolean mask, subset, last element, last rows",
    ),
    "language.md#imports": (
        'Code from another file: `import "file.da"`.',
        "import, module, include a file, library",
    ),
    "language.md#errors": (
        "What an error shows, and which are found before a script runs.",
        "error messages, traceback, debugging",
    ),
    "files.md#tables": (
        "A Table's rows and columns: `t.name`, `t[t.x > 0, :]`, and `t.new = …` to add a column.",
        "add a column, new column, calculated column, filter rows, iterate over rows",
    ),
    "files.md#reading-row-by-row": (
        '`read_rows` reads a file or a pipe one row at a time. `"-"` is standard input.',
        "standard input, stdin, read from a pipe, skip bad rows",
    ),
    "table-work.md": (
        "Cleaning, grouping, joining and reshaping Tables.",
        "data cleaning, data wrangling, feature engineering, prepare data",
    ),
    "formats.md#feeds": (
        "Rows from a message queue, through a pipe.",
        "kafka, mqtt, message queue, live feed",
    ),
    "figures.md": (
        "Drawing data and results, and showing or saving a Figure.",
        "plotting, visualisation, matplotlib, subplots",
    ),
    "media.md": ("Reading images, sound and video.", "media formats, codecs, ffmpeg"),
    "large-data.md": (
        "Training on a file that does not fit in memory.",
        "larger than memory, out of memory, out-of-core, big data, large dataset, too big, ram, "
        "data loader, generator, memmap",
    ),
    "tables.md": (
        "Predicting a Table's column from the others, with `fit_table`.",
        "tabular data, predict a column, predict a price, churn, spam, decision threshold",
    ),
    "streams.md": (
        "Learning from rows as they come, also in the background.",
        "data stream, real-time learning, experience replay, catastrophic forgetting",
    ),
    "streams.md#labels-that-come-late": (
        "A Learner keeps a sample under an `id` until its target comes.",
        "delayed labels, late labels, delayed feedback",
    ),
    "anomalies.md": (
        "Watching sensors with no labels: scores, alarms and the channels to blame.",
        "sensor monitoring, condition monitoring, predictive maintenance, false alarms",
    ),
    "forecasts.md": (
        "Forecasting one time series or thousands, with `fit_series`.",
        "demand forecasting, sales forecasting, exogenous variables, covariates",
    ),
    "pretrained.md": (
        "Transfer learning on a folder of images, and weights from PyTorch.",
        "pretrained networks, timm, torchvision",
    ),
    "networks.md#layers": (
        "The kinds of layer, and their weights in `net.params`.",
        "list of layers, model weights, inspect weights, set weights, biases",
    ),
    "images.md": (
        "Convolution, pooling and augmentation, with the channels last.",
        "image shape, channels last, stride, depthwise convolution",
    ),
    "sequences.md": (
        "Recurrent layers, tokens and attention.",
        "sequence models, language model, text generation, nlp",
    ),
    "sequences.md#padding": (
        "Sequences of different lengths are padded, and given a mask.",
        "pad sequences, variable length, masking, attention mask",
    ),
    "state.md": (
        "Giving a recurrent model one time step, with `advance`.",
        "truncated backpropagation through time, bptt, recurrent state",
    ),
    "encoders.md": (
        "Principal components, autoencoders, and models as layers.",
        "encoder decoder, latent space",
    ),
    "gradients.md": (
        "Differentiating your own functions, and what a traced function can do.",
        "tracing, jit, jacobian, second derivative",
    ),
    "judging.md": (
        "Cross-validation, scores, feature importance and tuning.",
        "model evaluation, model selection, compare models, out-of-fold predictions",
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
    "training.md#outliers-and-missing-values": (
        "Training leaves no row out, and bounds the influence of outliers instead.",
        "outliers in training data, remove outliers, robust training, extreme values",
    ),
    "training.md#losses-and-penalties": (
        "Losses, and L1 and L2 regularization of the weights.",
        "regularization, l1, l2, weight decay, ridge, lasso, loss function, custom loss, "
        "gradient clipping, exploding gradients, nan loss, class weights, imbalanced data, "
        "sample weights",
    ),
    "training.md#validation-and-early-stopping": (
        "`validation` holds rows out, and `patience` stops training early.",
        "early stopping, validation set, overfitting, patience",
    ),
    "training.md#learning-rates": (
        "Learning rates, and the schedules that change them.",
        "learning rate, learning rate schedule, scheduler, warmup",
    ),
    "training.md#optimizers": (
        "Optimizers, and settings that reach the same loss in fewer updates.",
        "choose an optimizer, weight averaging, ema, train faster, slow training, convergence",
    ),
    "training.md#long-runs": (
        "A long `fit` shows its progress, and Ctrl-C stops it.",
        "progress bar, verbose, interrupt training",
    ),
    "training.md#compilation": (
        "The first call of a network compiles it, and the program is cached.",
        "compile time, slow first call, cache",
    ),
    "model-files.md#checkpoints": (
        "Saving while training, and going on from there.",
        "checkpoint, resume training",
    ),
    "training.md#labels": (
        "A classifier takes labels of any kind, and gives them back.",
        "labels, label encoding, string labels, multiclass, multi-label classification",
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
    "python.md#scikit-learn": (
        "Estimators for scikit-learn, in `dalang.sklearn`.",
        "scikit-learn, sklearn, estimator, pipeline",
    ),
    "python.md#river": ("Estimators for River, in `dalang.river`.", "river"),
    "serving.md": (
        "`da serve` and `da pipe`: a saved model that other programs ask and teach.",
        "serve, server, http, rest api, endpoint, web service, deploy a model, production, "
        "prometheus, systemd",
    ),
    "onnx.md": ("What an exported ONNX file takes and gives.", "onnx runtime, edge, embedded"),
    "editors.md#checking": (
        "`da check` finds mistakes without running a script.",
        "check a script, lint, static analysis",
    ),
    "editors.md#testing": (
        "`da test` runs the `test_` functions in `test_*.da` files.",
        "unit tests, write tests, test a script, pytest",
    ),
    "editors.md#editors": (
        "`da lsp`, and the extension for VS Code.",
        "editor, ide, vs code, vscode, neovim, vim, helix, lsp, language server, "
        "syntax highlighting, autocomplete",
    ),
    "limits.md": (
        "What Dalang does not do, and how large things may be.",
        "limits, limitations, maximum size, not supported",
    ),
    "architecture.md": (
        "How Dalang is built, and how to add a builtin or a layer.",
        "internals, contributing, source code, extend",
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
