"""`grad`: what it can trace, and that its cache is quick but never stale."""

import functools
import gc
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dalang
from dalang import DaError
from dalang.builtins.foundations import gradient_cache
from dalang.interp.binding.registry import REGISTRY
from dalang.interp.tracing.replay import is_outside
from dalang.nn.autodiff import gradients
from dalang.nn.backend import programs

pytestmark = pytest.mark.usefixtures("quick_compilation")


@pytest.fixture
def work(monkeypatch):
    """Gives the numbers of traces and of compilations since the test began."""
    gradient_cache._CACHE.clear()
    monkeypatch.setattr(programs, "_ADMITTED", itertools.count(1))  # a sweep would drop the traces
    counts = {"traced": 0, "Gradient": 0}

    def counted(name, *arguments):
        result = getattr(gradients, name)(*arguments)
        counts[name] += 1
        return result

    for name in counts:
        monkeypatch.setattr(gradient_cache, name, functools.partial(counted, name))
    return lambda: tuple(counts.values())


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("grad(sin, 0)", 1),
        ("grad(x => 3, [1, 2])", [0, 0]),
        ("grad(x => x ^ 2, -3)", -6),
        ("grad(x => grad(y => 3 * y, x), 1)", 0),
        ("grad(v => sum(v[1:0]), [1, 2])", [0, 0]),
        (
            """
            function weighed(x)
                (t, total) = (table({a = [1, 2]}), 0)
                for i = 0 to 3
                    t.a[0] = i
                    total += sum(t.a * x)
                end
                return total
            end
            grad(weighed, 2)
            """,
            14,
        ),
        ("grad(p => p[0] * sum(p[1].b), (2, {b = [1, 2], a = 0}))", [3, {"b": [2, 2], "a": 0}]),
        ("grad(x => {a = 2 * x, b = (x,)}, 1, upstream = {b = (10,), a = 1})", 12),
        ("grad(v => [1, 2; 3, 4] * v, [0, 0], upstream = [1, 10])", [31, 42]),
        ("k = 3; scaled(x, by = 2 * k, plus = 1) := by * x + plus; grad(scaled, 1)", 6),
        ("grad(x => grad(y => x * y ^ 2, x), 3)", 12),
        ("grad(x => x * grad(y => x + y, 1), 1)", 1),
        ("grad(x => x * grad(y => y ^ 2, 4), 1)", 8),
        ("grad(x => grad(y => grad(z => z ^ 4, y), x), 1)", 24),
        ("times(k) := x => k * x; (grad(times(2), 1), grad(times(5), 1))", [2, 5]),
        ("twice(x) := 2 * x; grad(x => x.twice() |> twice, 1)", 4),
        (
            """
            function raised(x, n)
                if n == 0
                    return 1
                end
                return x * raised(x, n - 1)
            end
            map(1 to 4, n => grad(x => raised(x, n), 2))
            """,
            [1, 4, 12, 32],
        ),
        (
            """
            function filled(x)
                v = zeros(3)
                for i = 0 to 2
                    v[i] = x ^ i
                end
                return sum(v)
            end
            grad(filled, 3)
            """,
            7,
        ),
        (
            """
            total = 1
            function add(x)
                global total
                total += x
            end
            function f(x)
                add(x)
                return total ^ 2
            end
            (grad(f, 2), grad(f, 3), total)
            """,
            [6, 8, 1],
        ),
    ],
)
def test_gradients(evaluate, script, expected):
    np.testing.assert_equal(evaluate(script), expected)


def test_the_gradient_keeps_the_order_of_fields(evaluate):
    assert evaluate("keys(grad(p => p.z * p.a, {z = 1, a = 2}))") == ["z", "a"]


@pytest.mark.parametrize(("how", "prefix"), [("", ""), (" as lib", "lib.")])
def test_imported_functions_use_their_own_variables(tmp_path, how, prefix):
    (tmp_path / "lib.da").write_text(
        "k = 2\nscale(x) := k * x\nfunction set(to)\n global k\n k = to\nend"
    )
    (tmp_path / "main.da").write_text(f"""
        import "lib.da"{how}
        k = 100
        f(x) := {prefix}scale(x) + k * x
        before = grad(f, 1)
        {prefix}set(3)
        (before, grad(f, 1))
    """)
    assert dalang.Engine().run_file(tmp_path / "main.da") == [102, 103]


def loop(change, f):
    """Twelve gradients of a linear function, each beside the function's own values."""
    return f"""
        X = reshape(1 to 48, 24, 2)
        batches = map(0 to 11, i => X[2 * i:2 * i + 1, :])
        found = ()
        for i = 0 to 11
            {change}
            f = w => {f}
            found = append(found, (grad(f, [0, 0]), [f([1, 0]), f([0, 1])] - f([0, 0])))
        end
        found
    """


def assert_fresh(found):
    assert len({tuple(expected) for _, expected in found}) > 1
    for gradient, expected in found:
        assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "f"),
    [
        ("batch = randn(4, 2, seed = i)", "sum(batch * w)"),
        ("target = i / 7", "target * sum(w)"),
        ("", "dot(X[i, :], w) / (i + 1)"),
        ("rows = randi(0, 23, 4, seed = i)", "sum(X[rows, :] * w)"),
        ("X[0, 0] = i", "sum(X * w)"),
        ("r = {a = (i, [i, 1])}", "r.a[0] * dot(r.a[1], w)"),
        ("g(w) := i * w[0]", "g(w)"),
        ("y = [i mod 2, 1]", "sum(one_hot(y, 2) * w)"),
    ],
)
def test_changing_values_become_arguments(evaluate, work, change, f):
    assert_fresh(evaluate(loop(change, f)))
    assert work() == (2, 2)  # once with everything constant, once with what then changed


@pytest.mark.parametrize(
    "f",
    ["sum(X[2 * i:2 * i + 1, :] * w)", "sum(batches[i] * w)", "sum(take(X, i + 1)[end] * w)"],
)
def test_slices_by_a_counter_share_one_program(evaluate, work, f):
    script = loop("", f).replace("for i = 0 to 11", "for i in [0 to 11, 0 to 11, 0 to 11]")
    assert_fresh(evaluate(script))
    traces, compilations = work()
    assert traces <= 13
    assert compilations == 1


def test_shuffling_between_epochs_does_not_compile_for_each_slice(evaluate, work):
    change = "if i mod 4 == 0; X = X[permutation(24), :]; end; k = i mod 4"
    assert_fresh(evaluate(loop(change, "sum(X[k:k + 1, :] * w)")))
    assert work()[1] == 2


def test_a_condition_is_constant_while_a_batch_is_an_argument(evaluate, work):
    change = """
        (batch, phase) = (randn(4, 2, seed = i), i mod 2)
        function g(w)
            if phase == 0
                return sum(batch * w)
            end
            return -mean(batch * w)
        end
    """
    assert_fresh(evaluate(loop(change, "g(w)")))
    assert work()[1] <= 4


@pytest.mark.parametrize(
    ("change", "f"),
    [
        ("n = i mod 3 + 1", "sum(ones(n, 2) * w)"),
        ("mask = (0 to 23) mod 3 == i mod 3", "sum(X[mask, :] * w)"),
        ('name = ("a", "b")[i mod 2]', "{a = w[0], b = w[1]}[name]"),
        ("k = i mod 2", '{a0 = w[0], a1 = w[1]}["a{k}"]'),
        ("k = i mod 3", 'length("{k}") * k * w[0]'),
        ("k = i mod 3", "number(string(k)) * w[0]"),
        ("g = (max, min)[i mod 2]", "g(1, 2) * w[0]"),
        ("t = 1.7e9 + [0, i]", "dot(t - 1.7e9, w)"),
        ("t = 1.7e9 * min(i, 2) ^ 4 * (i > 1) + i", "(t mod 100) * w[0]"),
        ("net = sequential(dense_layer(2, 1), seed = i)", "sum(net.predict(w))"),
        ("A = reshape(1 to 9, 3, 3) / 7 + i", "dot((A \\ [1, 0, 2])[0:1], w)"),
        ("t = table({a = [i, 1]})", "dot(t.a, w)"),
        (
            "n = i mod 3; function g(); try; return sum(ones(n)); catch; return 9; end; end",
            "g() * w[0]",
        ),
    ],
)
def test_no_result_is_stale(evaluate, change, f):
    assert_fresh(evaluate(loop(change, f)))


def test_a_changing_value_may_leave_the_range_of_32_bits(evaluate):
    code = "map([1e-50, 2e-50, 3e-50], c => grad(x => x * log(c), 1))"
    assert_allclose(evaluate(code), np.log([1e-50, 2e-50, 3e-50]), rtol=1e-6)
    code = "map([80, 90, 99], c => grad(x => x * (exp(c) / (1 + exp(c))), 1))"
    assert_allclose(evaluate(code), [1, 1, 1])


def test_a_large_array_is_seen_again_after_a_write_in_place(evaluate):
    script = """
        (v, found) = (zeros(50000), [])
        for i = 0 to 8
            if i mod 3 == 0
                v[0] = i
            end
            found = append(found, grad(w => w * sum(v), 1))
        end
        found
    """
    assert list(evaluate(script)) == [0, 0, 0, 3, 3, 3, 6, 6, 6]


def test_files_and_the_host_are_read_on_every_call(tmp_path):
    engine, readings = dalang.Engine(), iter([2.0, 3.0])
    engine["path"] = tmp_path / "k.txt"

    @engine.builtin
    def sensor() -> float:
        return next(readings)

    engine.run("a(x) := sensor() * x; b(x) := number(read_text(path)) * x")
    for k in (2, 3):
        assert engine.run(f'write_text("{k}", path); (grad(a, 1), grad(b, 1))') == [k, k]


@pytest.mark.parametrize(
    "read", ["number(read_text(path))", "path.read_text().number()", "map((path,), reader)[0]"]
)
def test_a_file_is_read_again_however_the_builtin_is_reached(evaluate, tmp_path, read):
    script = f"""
        (get, found) = (read_text, ())
        reader(p) := number(get(p))
        f(x) := x * {read}
        for k in (2, 3, 5)
            write_text("{{k}}", path)
            found = append(found, grad(f, 1))
        end
        found
    """
    assert evaluate(script, path=tmp_path / "k.txt") == [2, 3, 5]


@pytest.mark.parametrize("asked", ["net", "learner", "learner.snapshot()"])
def test_a_models_new_snapshot_is_never_stale_and_is_not_compiled(evaluate, work, asked):
    found = evaluate(f"""
        (net, slopes, expected) = (mlp_regressor(2, [], seed = 1), [], [])
        learner = start_learner(net.learn_one([1, 5], 2).learn_one([0, 7], 3))
        for i = 1 to 3
            net = learner.snapshot().learn_one([i, -i], 10 * i)
            old = learner.swap(net)
            slopes = append(slopes, grad(x => sum({asked}.predict(x)), [i, 2]))
            expected = append(expected, flatten(net.predict(eye(2)) - net.predict(zeros(2, 2))))
        end
        last = learner.stop()
        (stack(slopes), stack(expected))
    """)
    assert_allclose(*found, atol=1e-4)
    assert abs(np.diff(found[0], axis=0)).min() > 1e-3
    assert work()[1] == 1


def test_no_builtin_that_counts_as_self_contained_names_a_file():
    trusted = [each for each in REGISTRY.values() if not is_outside(each.function)]
    assert {"sum", "relu", "predict"} <= {each.name for each in trusted}
    assert not [each.name for each in trusted if "Path" in str(each.body.__annotations__)]


def test_a_function_that_reads_the_same_again_is_not_compiled_again(evaluate, work, tmp_path):
    script = 'write_text("2", path); for i = 1 to 3; grad(x => x * number(read_text(path)), i); end'
    evaluate(script, path=tmp_path / "k.txt")
    assert work() == (3, 1)


@pytest.mark.parametrize(
    ("limit", "most"), [("_MOST_PROGRAMS", 3), ("_MOST_TRACES", 3), ("_MOST_BYTES", 0)]
)
def test_programs_beyond_a_limit_are_freed(evaluate, work, monkeypatch, limit, most):
    import jax.extend

    def live_programs():
        gc.collect()
        return len(jax.extend.backend.get_backend().live_executables())

    monkeypatch.setattr(gradient_cache, limit, most)
    monkeypatch.setattr(gradient_cache, "_ALWAYS_KEPT", 2)
    before = live_programs()
    script = "map(2 to 9, n => sum(grad(v => dot(v, 1 to n), ones(n))))"
    assert list(evaluate(script)) == [n * (n + 1) / 2 for n in range(2, 10)]
    assert live_programs() - before <= 3


def test_every_call_has_the_precision_of_the_script(evaluate):
    script = """
        found = ()
        for i = 1 to 4
            (t, tiny) = (5e6 + i + [0, 0.001], 1 + i * 1e-12)
            f(w) := w[0] * (t[1] - t[0]) + w[1] * (tiny - 1) + (w[2] - 1.7e9) ^ 2
            found = append(found, grad(f, [1, 1, 1.7e9 + i]))
            found = append(found, backward(param([1, 1, 1.7e9 + i]), f).grad)
        end
        found
    """
    exact = [[5e6 + i + 0.001 - (5e6 + i), 1 + i * 1e-12 - 1, 2 * i] for i in range(1, 5)]
    assert_allclose(evaluate(script), np.repeat(exact, 2, axis=0), rtol=1e-12)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("grad(x => x, [1, 2])", "gives one Number, not a traced Vector of 2"),
        ("grad(relu, [1, 2], upstream = [1])", "`upstream` must have the shape"),
        ('grad(p => p.a, {a = 1, b = "x"})', "only Numbers and arrays"),
        ("grad((a, b) => a, 1)", "needs `b`"),
        ("grad(x => x * rand(), 1)", "cannot draw random numbers"),
        ("function f(x); if x > 0; return x; end; end; grad(f, 1)", "traced value"),
        ("v = [1, 2, 3]; for i = 0 to 3; grad(w => w * v[i], 1); end", "index 3 is out of range"),
        ("v = [1, 2, 3]; for i in [0, 1, 1.5]; grad(w => w * v[i], 1); end", "not a whole number"),
        ("for y = 0 to 3; grad(z => cross_entropy(y, z), [1, 2, 3]); end", "one is 3"),
        ("grad(x => x * [1, 2, 3][x], 3)", "index 3 is out of range"),
        ("grad(x => x * [1, 2, 3][x], -1)", "index -1 is negative"),
        ("grad(v => sum(v[v]), [0, 0.5])", "index 0.5 is not a whole number"),
        ("grad(v => [1, 2; 3, 4][0, argmax(v) + 1], [0, 1])", "column 2 is out of range"),
        ("grad(x => where(x > 0, x, [1, 2][x]), 7)", "index 7 is out of range"),
        ("grad(x => grad(y => y * [1, 2][x], 1), 2)", "index 2 is out of range"),
        ("backward(param(4), x => x * [1, 2][x])", "index 4 is out of range"),
        ("gradient_check(x => x * [1, 2][floor(x)], 2.5)", "index 2 is out of range"),
        ("grad(x => x * sum(one_hot(x, 2)), 2)", "`one_hot` needs whole numbers from 0 to 1"),
        ("n = sequential(embedding_layer(3, 1)); grad(x => sum(n.predict(x)), [0, 3])", "X has 3"),
        ("grad(z => cross_entropy(z[0], z), [2, 1])", "one is 2"),
        ("for i = 0 to 3; grad(w => where([1, 2, 3][i] > 0, w, 0), 1); end", "index 3 is out"),
        (
            "function f(x); v = [1, 2]; v[i] = x; return sum(v); end\n"
            "for i = 0 to 2; grad(f, 1); end",
            "index 2 is out of range",
        ),
    ],
)
def test_errors(evaluate, script, message):
    with pytest.raises(DaError, match=message):
        evaluate(script)
