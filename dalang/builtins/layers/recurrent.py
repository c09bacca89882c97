"""Layers for sequences: the recurrent ones, and embeddings."""

from typing import Annotated, TypeAlias

from dalang.interp.binding.parameters import Check, Count
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Embedding, Gru, Layer, Lstm, Rnn
from dalang.nn.layers.sequence.embedding import LARGEST_VOCABULARY

CHAPTER = "Layers"

Vocabulary: TypeAlias = Annotated[
    int,
    Check(f"a whole number from 1 to {LARGEST_VOCABULARY}", lambda n: 1 <= n <= LARGEST_VOCABULARY),
]


@builtin
def rnn_layer(
    in_dim: Count, hidden: Count, sequences: bool = False, bidirectional: bool = False
) -> Layer:
    """Describe a simple recurrent layer, which folds each step of a sequence into a state.

    Args:
        in_dim: How many channels a step has. A sample is steps x channels, of any length.
        hidden: How many values the state has.
        sequences: Whether it gives every step's state, or only the last.
        bidirectional: Whether a second state reads from the end, which doubles the output's width.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, u, b}`, or
        `{forward, backward}` with those in each.
        In a graph it also takes the nodes `(sequence, mask)`, and steps over the padding.

    Examples:
        X = randn(5, 20, 3, seed = 1)
        print(shape(sequential(rnn_layer(3, 8)).predict(X)))
        print(shape(sequential(rnn_layer(3, 8, sequences = true)).predict(X)))

        # The state remembers a pulse, less with every step.
        net = sequential(rnn_layer(1, 1, sequences = true))
        net.params[0] = {w = ones(1, 1), u = 0.5 * ones(1, 1), b = [0]}
        print(round(flatten(net.predict([1; 0; 0; 0])), 2))

    How it works:
        The state starts at zero for each sample, and becomes `tanh(x * w + h * u + b)` at each
        step. `u` starts orthogonal, so that it neither grows nor shrinks the state. Gradients still
        fade over a few dozen steps: for longer memories use `lstm_layer` or `gru_layer`.

    Reference:
        Elman (1990), Finding Structure in Time, Cognitive Science 14(2).

    Keywords:
        rnn, recurrent neural network

    See also:
        lstm_layer, gru_layer, rnn_classifier
    """
    return Rnn(in_dim, hidden, sequences, bidirectional)


@builtin
def lstm_layer(
    in_dim: Count, hidden: Count, sequences: bool = False, bidirectional: bool = False
) -> Layer:
    """Describe a long short-term memory, a recurrent layer whose gates choose what to remember.

    Args:
        in_dim: How many channels a step has. A sample is steps x channels, of any length.
        hidden: How many values the state has.
        sequences: Whether it gives every step's state, or only the last.
        bidirectional: Whether a second state reads from the end, which doubles the output's width.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, u, b}`, or
        `{forward, backward}` with those in each.
        In a graph it also takes the nodes `(sequence, mask)`, and steps over the padding.

    Examples:
        # Every recurrent layer but the last hands on the whole sequence.
        first = lstm_layer(3, 8, sequences = true, bidirectional = true)
        summary(sequential((first, lstm_layer(16, 8), dense_layer(8, 1))))

        # Recall the first of ten numbers.
        X = randn(256, 10, 1, seed = 1)
        net = sequential((lstm_layer(1, 8), dense_layer(8, 1)), seed = 1)
        net = net.fit(X, X[:, 0, 0], epochs = 40, optimizer = adam(lr = 0.02))
        unseen = randn(100, 10, 1)
        print("it remembers: {net.evaluate(unseen, unseen[:, 0, 0]).r2 > 0.9}")

    How it works:
        `x * w + h * u + b` is cut into four equal parts: `i`, `f`, `g` and `o`. The cell becomes
        `sigmoid(f) .* c + sigmoid(i) .* tanh(g)`, and the output `h` is `sigmoid(o) .* tanh(c)`.
        Both start at zero for each sample. Without `sequences`, the backward half of a
        bidirectional layer is its state after reading the first step.

    Reference:
        Hochreiter and Schmidhuber (1997), Long Short-Term Memory, Neural Computation 9(8).

    Keywords:
        lstm, recurrent neural network, bidirectional

    See also:
        gru_layer, rnn_layer, rnn_classifier, rnn_regressor
    """
    return Lstm(in_dim, hidden, sequences, bidirectional)


@builtin
def gru_layer(
    in_dim: Count, hidden: Count, sequences: bool = False, bidirectional: bool = False
) -> Layer:
    """Describe a gated recurrent unit, which does an LSTM's job with a quarter fewer weights.

    Args:
        in_dim: How many channels a step has. A sample is steps x channels, of any length.
        hidden: How many values the state has.
        sequences: Whether it gives every step's state, or only the last.
        bidirectional: Whether a second state reads from the end, which doubles the output's width.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are
        `{w, u, b, b_reset}`, or `{forward, backward}` with those in each.
        In a graph it also takes the nodes `(sequence, mask)`, and steps over the padding.

    Examples:
        summary(sequential((gru_layer(3, 8), dense_layer(8, 1))))

        # A target for every step: the sum so far.
        X = rand(256, 8, 1, seed = 1) - 0.5
        net = sequential((gru_layer(1, 8, sequences = true), dense_layer(8, 1)), seed = 1)
        net = net.fit(X, cumsum(X, axis = 1), epochs = 40, optimizer = adam(lr = 0.02))
        print("it adds up: {net.evaluate(X, cumsum(X, axis = 1)).r2 > 0.95}")

    How it works:
        `x * w + b` and `h * u` are each cut into three parts. The sigmoids of the first two sums
        are the gates `r` and `z`. From the third parts `a` and `c` comes the candidate
        `n = tanh(a + r .* (c + b_reset))`, and the state becomes `z .* h + (1 - z) .* n`.

    Reference:
        Cho and others (2014), Learning Phrase Representations using RNN Encoder-Decoder for
        Statistical Machine Translation, arXiv:1406.1078.

    Keywords:
        gru, recurrent neural network

    See also:
        lstm_layer, rnn_layer, rnn_classifier, rnn_regressor
    """
    return Gru(in_dim, hidden, sequences, bidirectional)


@builtin
def embedding_layer(vocabulary: Vocabulary, dim: Count) -> Layer:
    """Describe a layer that turns each token, given as an index, into a learned vector.

    Args:
        vocabulary: How many different tokens there are. They are numbered from 0.
        dim: How many values stand for a token. They form a new last axis.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w}`, with a row
        for each token.

    Examples:
        net = sequential(embedding_layer(3, 2))
        net.params[0].w = [0, 0; 1, 10; 2, 20]
        print(net.predict([2, 0, 1]))

        # Learn which letter follows which.
        letters = ["a", "b", "c"]
        ids = index_of(letters, split("abcabcabc", ""))
        net = sequential((embedding_layer(3, 4), dense_layer(4, 3)), seed = 1)
        net = net.fit(ids[:end - 1], ids[1:], loss = "cross_entropy", lr = 0.5)
        print("after c comes {letters[net.predict_one(2)]}")

        try
            print(net.predict([0, 3]))
        catch e
            print(e.message)
        end

    How it works:
        The table starts standard normal. An input that leads to an embedding is never scaled, even
        with `scale = true`, and an index in it that is fractional or out of range is an error, as
        is such an index that a custom layer works out.

    Keywords:
        embedding, word embeddings, word vectors

    See also:
        positional_layer, transformer_layer, index_of, one_hot
    """
    return Embedding(vocabulary, dim)
