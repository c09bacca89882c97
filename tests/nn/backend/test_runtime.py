"""How JAX is loaded, each case in a process of its own."""

import os
import subprocess
import sys

TRAIN = """
import dalang
code = "sequential(dense_layer(1, 1), seed = 1).fit([1, 2], [2, 4], lr = 0.1).loss_history[end]"
print(f"{dalang.Engine().run(code):.6f}")
"""


def python(code, cache):
    environment = {**os.environ, "DALANG_CACHE": str(cache)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_building_and_printing_a_model_tunes_jax_but_starts_no_device(tmp_path):
    code = """
import dalang
dalang.Engine().run("summary(mlp_classifier(2, [3], 2))")
import jax
print(jax.config.values["jax_cpu_enable_async_dispatch"], jax.config.jax_default_matmul_precision)
jax.config.update("jax_num_cpu_devices", 3)  # which JAX refuses once it has started
print(jax.local_device_count("cpu"))
"""
    assert python(code, tmp_path).endswith("False None\n3\n")


def test_neither_a_bad_cache_nor_the_hosts_own_jax_changes_the_result(tmp_path):
    expected = python(TRAIN, tmp_path)
    entries = list((tmp_path / "xla").glob("*-cache"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert python(TRAIN, tmp_path) == expected
    assert python(TRAIN, entries[0] / "not a folder") == expected
    host = "import jax; jax.config.update('jax_enable_x64', True); before = dict(jax.config.values)"
    unchanged = "assert dict(jax.config.values) == before"
    assert python(f"{host}\n{TRAIN}\n{unchanged}", tmp_path) == expected
