"""Attention as layers."""

from dalang.base.memory import check_fits
from dalang.builtins.specs import check_heads
from dalang.interp.binding.parameters import Count, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Attention, CrossAttention, Layer, Positional, Transformer

CHAPTER = "Attention"


@builtin
def attention_layer(dim: Count, heads: Count = 1, causal: bool = False) -> Layer:
    """Describe a self-attention layer, in which each step attends to the steps that bear on it.

    Args:
        dim: How many channels a step has, before and after. A sample is steps x channels.
        heads: Into how many groups the channels are cut, each with its own weights over the steps.
        causal: Whether a step sees only itself and earlier ones.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are
        `{query, key, value, output}`, each `{w, b}` but for `key`, where a bias has no effect. In a
        graph it also takes the nodes `(sequence, mask)`: the mask is samples x steps, and false
        where there is padding.

    Examples:
        net = sequential(attention_layer(4, heads = 2, causal = true), seed = 1)
        x = randn(5, 4)
        print(shape(net.predict(x)))

        # Under `causal`, later steps cannot change earlier results.
        print(equal(net.predict(x)[0, 0:2, :], net.predict(x[0:2, :])[0], 1e-5))

        # What is masked might as well not be there.
        out = (input_node("x"), input_node("real")) |> connect(attention_layer(4))
        net = graph(out, seed = 1)
        padded = net.predict_one({x = x, real = [true, true, true, false, false]})
        print(equal(padded[0:2, :], net.predict_one({x = x[0:2, :], real = [1, 1, 1]}), 1e-5))

    How it works:
        Three dense projections make the queries, keys and values. Each head runs `attention` on its
        share of their channels, and a fourth projection mixes the heads' results. The layer knows
        nothing of order: put a `positional_layer` before it. Its time and memory grow with the
        square of the steps. A mask is never scaled; a step that can see nothing gives the bias of
        `output`, which starts at zero.

    Reference:
        Vaswani and others (2017), Attention Is All You Need, arXiv:1706.03762.

    Keywords:
        multi-head attention, self-attention

    See also:
        attention, transformer_layer, cross_attention_layer, positional_layer
    """
    check_heads(dim, heads)
    return Attention(dim, heads, causal)


@builtin
def cross_attention_layer(dim: Count, context_dim: Count, heads: Count = 1) -> Layer:
    """Describe a layer in which the steps of one sequence draw on those of another.

    Args:
        dim: How many channels the queries have, and the result.
        context_dim: How many channels the context has. Its length may differ from theirs.
        heads: Into how many groups the channels are cut, each with its own weights over the steps.

    Returns:
        A Record with its `kind` and these arguments, for a graph. It takes the nodes
        `(queries, context)`, or `(queries, context, mask)` with a mask of samples x context steps
        that is false where there is padding. Its `params` are as those of `attention_layer`.

    Examples:
        # Each of 5 video frames listens to 40 steps of sound, so the result has 5 steps.
        video = input_node("video")
        audio = input_node("audio")
        net = graph((video, audio) |> connect(cross_attention_layer(8, 3, heads = 2)), seed = 1)
        print(shape(net.predict({video = randn(2, 5, 8), audio = randn(2, 40, 3)})))

        # Learn to look things up: the query names one of 4 sensors, and the answer is its reading.
        wanted = randi(0, 3, 400, seed = 1)
        readings = randn(400, 4)
        report = stack(map(0 to 399, i => [eye(4), readings[i]']))  # a row for each: name, reading
        X = {query = reshape(one_hot(wanted, 4), 400, 1, 4), report = report}
        y = sum(readings .* one_hot(wanted, 4), axis = 1)
        found = (input_node("query"), input_node("report")) |> connect(cross_attention_layer(4, 5))
        net = graph(found |> connect(flatten_layer()) |> connect(dense_layer(4, 1)), seed = 1)
        net = net.fit(X, y, epochs = 40, optimizer = adam(0.03))
        print("R² {net.evaluate(X, y).r2:.1f}")

    How it works:
        It is `attention_layer` with the keys and values projected from the context, so the result
        has a step for each query.

    Reference:
        Vaswani and others (2017), Attention Is All You Need, arXiv:1706.03762.

    See also:
        attention_layer, attention, graph
    """
    check_heads(dim, heads)
    return CrossAttention(dim, context_dim, heads)


@builtin
def positional_layer(steps: Count, dim: Count, learned: bool = True) -> Layer:
    """Describe a layer that adds to each step a vector that tells its place in the sequence.

    Args:
        steps: The longest sequence that it takes. Shorter ones use the first places.
        dim: How many channels a step has.
        learned: Whether training changes the vectors.

    Returns:
        A Record with its `kind` and these arguments. If `learned`, its `params` in a model are
        `{w}`, with a row for each place.

    Examples:
        net = sequential(positional_layer(100, 4, learned = false))
        print(round(net.predict_one(zeros(3, 4)), 2))

        net = sequential(positional_layer(60, 32, learned = false))
        show(heatmap(net.predict_one(zeros(60, 32)), xlabel = "channel", ylabel = "step"))

    How it works:
        At step `t`, channels `2i` and `2i + 1` get the sine and the cosine of
        `t / 10000^(2i / dim)`. Learned vectors start from these waves, with a little noise, so that
        neighbouring places are alike from the first update.

    Reference:
        Vaswani and others (2017), Attention Is All You Need, arXiv:1706.03762.

    Keywords:
        positional encoding, position embedding

    See also:
        transformer_layer, embedding_layer
    """
    return Positional(steps, dim, learned)


@builtin
def transformer_layer(
    dim: Count, heads: Count, hidden: Count | None = None, dropout: Share = 0, causal: bool = False
) -> Layer:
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

    Examples:
        summary(sequential(transformer_layer(16, 4)))

        # At every step, name the token that came two steps earlier.
        X = randi(0, 3, 256, 8, seed = 1)
        Y = [zeros(256, 2), X[:, 0:5]]
        block = transformer_layer(16, 2, causal = true)
        layers = (embedding_layer(4, 16), positional_layer(8, 16), block, dense_layer(16, 4))
        net = sequential(layers, seed = 1).compile(adam(lr = 0.01), loss = "cross_entropy")
        print(net.fit(X, Y, epochs = 40).predict_one([3, 1, 2, 2, 0, 1, 3, 0]))

    How it works:
        The block is `x + attention(norm(x))`, and then `x + dense(relu(dense(norm(x))))`.
        Normalising before each half leaves a plain sum from input to output, so a stack trains
        without a warm-up. End a stack with a `layer_norm_layer`.

    Reference:
        Xiong and others (2020), On Layer Normalization in the Transformer Architecture,
        arXiv:2002.04745.

    Keywords:
        transformer, transformer encoder

    See also:
        attention_layer, positional_layer, transformer_classifier
    """
    check_heads(dim, heads)
    hidden = hidden or 4 * dim
    check_fits((dim, hidden), "this transformer layer")  # or `hidden` might be beyond any Number
    return Transformer(dim, heads, hidden, dropout, causal)
