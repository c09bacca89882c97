"""What runs where beside a GPU. The GPU is a stand-in: JAX only claims to have one."""

import importlib
from types import SimpleNamespace

import numpy as np
import pytest

import dalang
from dalang.nn.backend import kernels, placement, programs, runtime
from dalang.nn.distributed import devices
from dalang.nn.online import packing
from dalang.nn.predict import chunks
from dalang.nn.predict.jobs import Job

jax = importlib.import_module("jax")  # after `dalang.nn`, which tunes it

SMALL, PICTURE = "mlp_classifier(64, [64], 10)", (224, 224, 3)
RESNET = "resnet_classifier([224, 224, 3], [16, 32, 64], 10)"


@pytest.fixture
def gpu(monkeypatch):
    """It has 16 GB. Gives the platform and the options of each program that is traced."""
    runtime.start()
    real_devices, real_jit, traced = jax.local_devices, runtime.jit, []
    card = SimpleNamespace(platform="gpu", memory_stats=lambda: {"bytes_limit": 16e9})

    def local_devices(process_index=None, backend=None):
        return real_devices(process_index, backend) if backend == "cpu" else [card]

    def jit(function, **options):
        def noting(*given):
            result = function(*given)
            traced.append((kernels.platform(), options.get("compiler_options")))
            return result

        return real_jit(noting, **options)

    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax, "local_devices", local_devices)
    monkeypatch.setattr(runtime, "jit", jit)
    before = set(programs._COMPILED)
    yield traced
    for program in set(programs._COMPILED) - before:
        programs.evict(program)


def model(code):
    return dalang.Engine().run(code).core


def place(device):
    return "gpu" if device is None else device.platform


@pytest.mark.parametrize(
    ("code", "expected"), [(SMALL, "cpu"), (RESNET, "gpu"), ("mlp_regressor(900, [900])", "gpu")]
)
def test_one_sample_goes_by_the_work_not_the_parameters(gpu, code, expected):
    assert model(RESNET).layout.size < 100_000
    assert place(packing.pack(model(code))[0].home) == expected


@pytest.mark.parametrize(
    ("code", "rows", "expected"), [(SMALL, 32, "cpu"), (SMALL, 8192, "gpu"), (RESNET, 2, "gpu")]
)
def test_batches_go_by_the_work(gpu, code, rows, expected):
    net = model(code)
    assert place(devices.team_for(net, rows).home) == expected
    assert (
        place(Job(net, (PICTURE if code == RESNET else (64,),), rows, logits=True).device)
        == expected
    )


def test_without_a_gpu_there_is_no_choice():
    assert devices.team_for(model(SMALL), 32) == devices.Team()
    assert placement.gpu_memory(None) is None


def test_a_gpu_gets_many_pictures_a_call(gpu):
    assert Job(model(RESNET), (PICTURE,), 1000, logits=True).chunking.block >= 16


@pytest.mark.parametrize("memory", [2e9, 16e9, 80e9])
@pytest.mark.parametrize("values", [100, 10**7, 10**9])
def test_the_calls_under_way_leave_most_of_a_gpus_memory(memory, values):
    plan = chunks.for_gpu(10**6, values, int(memory))
    assert plan.block == 1 or 4 * plan.threads * plan.block * values <= memory / 4


def test_what_stays_on_the_cpu_is_compiled_for_the_cpu_and_gives_its_results(gpu, monkeypatch):
    code = """X = randn(9, 11, seed = 1)
    net = mlp_regressor(11, [13], seed = 1).fit(X, X[:, 0], 2)
    net.learn_one(X[0], 1).predict(X)"""
    found = dalang.Engine().run(code)
    tuned = [(platform, options) for platform, options in gpu if options is not None]
    assert [options["xla_backend_optimization_level"] for _, options in tuned] == [2] * 3
    assert [tuned[0][0], tuned[2][0]] == ["cpu"] * 2
    seen, cpu = [], placement.spare_cpu()
    kernels.small_program(lambda x: seen.append(kernels.platform()) or x, np.zeros(8), home=cpu)
    assert seen == ["cpu"]
    monkeypatch.undo()
    assert np.array_equal(found, dalang.Engine().run(code))


@pytest.mark.parametrize(("hosts", "ours"), [(None, "HIGHEST"), ("tensorfloat32", "HIGH]")])
def test_our_products_keep_32_bits_unless_the_host_says_otherwise(hosts, ours):
    x = np.eye(2, dtype=np.float32)

    def for_cuda(program):
        return jax.export.export(program, platforms=["cuda"])(x).mlir_module()

    with jax.default_matmul_precision(hosts):
        assert ours in for_cuda(runtime.jit(lambda x: x @ x))
        assert "HIGHEST" not in for_cuda(jax.jit(lambda x: x @ x))
