"""`da` started as two processes, on loopback or in two network namespaces."""

import os
import signal
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

import dalang
from dalang.frontends import cli

DA = [sys.executable, "-m", "dalang"]

TRAIN = """
X = randn(27, 5, seed = 1)
layers = (dense_layer(5, 8), batch_norm_layer(8), dropout_layer(0.4), dense_layer(8, 3))
net = sequential(layers).fit(X, randn(27, 3), epochs = 2, batch_size = 8, optimizer = sgd(0.1),
    validation = 4 / 27, checkpoint = "checkpoint.safetensors")
net.save_model("net.safetensors")
"""


def start_pair(code, folders, arguments=((), ())):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {**os.environ, "JAX_COORDINATOR_ADDRESS": address, "JAX_NUM_PROCESSES": "2"}
    for folder in folders:
        folder.mkdir(exist_ok=True)
    pair = [
        subprocess.Popen(
            [*DA, "-e", code, *arguments[index]],
            cwd=folders[index],
            # Machines may have unlike numbers of cores.
            env={**settings, "JAX_PROCESS_ID": str(index), "JAX_NUM_CPU_DEVICES": str(index + 1)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for index in range(2)
    ]
    for process in pair:  # a pair that waits for each other must fail its test, not hang it
        watchdog = threading.Timer(200, process.kill)
        watchdog.daemon = True
        watchdog.start()
    return pair


def run_pair(*settings):
    pair = start_pair(*settings)
    try:
        return [(*process.communicate(), process.returncode) for process in pair]
    finally:
        for process in pair:
            process.kill()


def test_two_processes_train_as_one_does_and_the_first_writes(tmp_path, monkeypatch):
    monkeypatch.setenv("DALANG_CACHE", str(tmp_path / "cache"))
    first, second = tmp_path / "first", tmp_path / "second"
    # The last fit has no seed, and fails unless both draw the same weights and data.
    unseeded = "other = sequential(dense_layer(2, 1)).fit(randn(3, 2), randn(3), epochs = 1)"
    read_back = f'print(load_model(r"{first}/net.safetensors").steps)'
    results = run_pair(f"{unseeded}\n{TRAIN}\n{read_back}", (first, second))
    assert results == [("6\n", "", 0), ("", "", 0)]
    assert not list(second.iterdir())
    assert not list((tmp_path / "cache/jax").glob("*-cache"))  # a second run would wait for ever

    monkeypatch.chdir(tmp_path)
    engine = dalang.Engine()
    engine.run(TRAIN)
    for name in ("net", "checkpoint"):
        engine.run(f'both = load_model("first/{name}.safetensors")')
        for fact in ("{}.params[0].w", "{}.predict(X)", "{}.loss_history", "{}.val_history"):
            found, expected = (engine.run(fact.format(model)) for model in ("both", "net"))
            assert np.allclose(found, expected, rtol=1e-5, atol=1e-6)


# Each process is asked only for its own batches, which hold only its own label.
SHARES = """
function batch(i)
    assert(i mod 2 == number(read_text("own")))
    if i > 4; return none; end
    return table({x = i + (0 to 3), label = map(0 to 3, n => "p{i mod 2}")})
end
net = mlp_classifier(1, [], 2, seed = 1).fit(batch, "label", 2, 20, sgd(0.1))
net.save_model("net.safetensors")
print(fit_table(batch, "label", [], members = 1, epochs = 1, validation = 0).classes)
"""


def test_each_process_reads_its_own_share_and_all_learn_from_both(tmp_path, monkeypatch):
    folders = tmp_path / "first", tmp_path / "second"
    for index, folder in enumerate(folders):
        folder.mkdir()
        (folder / "own").write_text(str(index))
    assert run_pair(SHARES, folders) == [('("p0", "p1")\n', "", 0), ("", "", 0)]
    monkeypatch.chdir(folders[0])
    engine, i = dalang.Engine(), np.arange(20) // 4
    engine["X"], engine["y"] = i + np.arange(20) % 4, np.array(["p0", "p1"])[i % 2]
    assert engine.run("""
        alone = mlp_classifier(1, [], 2, seed = 1).fit(X, y, 2, 20, sgd(0.1))
        equal(alone, load_model("net.safetensors"), 1e-6)""")


# As on Debian, each machine's own name leads to loopback. Nothing outlives the outer namespace.
TWO_MACHINES = """
mount -t tmpfs none /run
ip netns add host0; ip netns add host1
ip link add wire netns host0 type veth peer name wire netns host1
for i in 0 1; do
    ip -n host$i addr add 10.0.0.1$i/24 dev wire
    ip -n host$i link set wire up; ip -n host$i link set lo up
    printf "127.0.1.1 host$i\\n10.0.0.1$((1 - i)) host$((1 - i))\\n" > hosts$i
    JAX_PROCESS_ID=$i ip netns exec host$i unshare --uts sh -ec \\
        'hostname host$0; mount --bind hosts$0 /etc/hosts; exec timeout 200 "$@"' $i "$@" &
done
wait
"""


def test_two_machines_find_each_other_though_their_own_names_lead_to_loopback(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec"]
    if sys.platform != "linux" or subprocess.run([*isolated, "ip link set lo up"]).returncode:
        pytest.skip("it needs Linux's namespaces and iproute2")
    code = "print(sequential(dense_layer(1, 1)).fit([1, 2], [1, 2], epochs = 3).steps)"
    settings = {**os.environ, "JAX_COORDINATOR_ADDRESS": "host0:12345", "JAX_NUM_PROCESSES": "2"}
    command = [*isolated, TWO_MACHINES, "sh", *DA, "-e", code]
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("3\n", "")


# Differences in the data and in the compiled step are both errors, which a script can catch.
FIT = """
y = number(read_text("y"))
net = sequential(dense_layer(1, 1))
try
    net = net.fit([1, 2], [y, 2], epochs = 1)
catch
    net = net.fit([1, 2], [1, 2], epochs = 1, l2 = y)
end
print(net.steps)
"""


@pytest.mark.parametrize(
    ("seconds_file", "messages"),
    [
        ("7", ["process 1 has another model, other data"] * 2),
        (None, ["process 1 has stopped", "there is no file y"]),
    ],
)
def test_a_process_that_differs_or_fails_stops_both(tmp_path, seconds_file, messages):
    folders = tmp_path / "first", tmp_path / "second"
    for folder, text in zip(folders, ("1", seconds_file), strict=True):
        folder.mkdir()
        if text:
            (folder / "y").write_text(text)
    for (_, errors, status), message in zip(run_pair(FIT, folders), messages, strict=True):
        assert status == 1
        assert errors.startswith(f"error: {message}")


def test_a_file_error_that_one_process_catches_loses_nothing(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    (first / "y").write_text("1")
    code = """
    try; y = read_text("y"); catch; y = file_exists("z"); end
    net = sequential(dense_layer(1, 1)).fit([1, 2], [1, 2], epochs = 1)
    try; net.save_model("nowhere/net"); catch; net.save_model("net"); end
    """
    assert run_pair(code, (first, second)) == [("", "", 0)] * 2
    assert dalang.load_model(first / "net").steps == 1


def test_processes_with_other_arguments_are_not_joined(tmp_path):
    for _, errors, status in run_pair("x = 1", [tmp_path] * 2, (["a"], ["b"])):
        assert status == 1
        assert "JAX_NUM_PROCESSES=1" in errors


def test_a_killed_process_stops_the_other_and_leaves_the_checkpoint_whole(tmp_path):
    code = """
    net = sequential(dense_layer(1, 1)).fit([1, 2], [1, 2], epochs = 1)
    print("training"); sleep(0)
    net = net.fit([1, 2], [1, 2], epochs = 1e9, checkpoint = "net.safetensors")
    """
    first, second = start_pair(code, [tmp_path] * 2)
    try:
        assert first.stdout.readline() == "training\n"
        while not (tmp_path / "net.safetensors").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                first.wait(0.1)
        steps = f'load_model(r"{tmp_path}/net.safetensors").steps'
        before = dalang.Engine().run(steps)
        second.kill()
        assert "lost contact with another process" in first.communicate(timeout=200)[1]
        assert first.returncode == 1
        assert dalang.Engine().run(steps) >= before > 1
    finally:
        for process in (first, second):
            process.kill()
            process.communicate()


def test_ctrl_c_ends_the_wait_for_a_process_that_never_arrives():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    with subprocess.Popen([*DA, "-e", "x = 1"], env=as_first_of_two(address)) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if not probe.connect_ex(address):
                        break
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(100) == 130
        finally:
            process.kill()


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = as_first_of_two(taken.getsockname())
        done = subprocess.run([*DA, "-e", "x = 1"], env=settings, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("error: another program is listening on 127.0.0.1:")


def as_first_of_two(address):
    """As Open MPI 5 would start it, inside a Slurm step of one task."""
    counts = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0", "SLURM_STEP_NUM_TASKS": "1"}
    return {**os.environ, **counts, "JAX_COORDINATOR_ADDRESS": "{}:{}".format(*address)}


def test_incomplete_settings_are_named():
    settings = {**os.environ, "JAX_COORDINATOR_ADDRESS": "127.0.0.1"}
    done = subprocess.run([*DA, "-e", "x = 1"], env=settings, capture_output=True, text=True)
    assert done.returncode == 1
    assert "has no port" in done.stderr
    assert "JAX_PROCESS_ID" in done.stderr


LAUNCHERS = [
    {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"},
    {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "0"},
]


@pytest.fixture
def joins(monkeypatch):
    """Run the command under these variables. It gives the status, or None if it tried to join."""

    class Joining(BaseException):
        pass

    def join(on_delay):
        raise Joining

    def run(variables, *options):
        with monkeypatch.context() as patch:
            patch.setattr("dalang.nn.distributed.processes.join", join)
            patch.setattr("gc.freeze", lambda: None)
            patch.setattr("signal.signal", lambda *_: None)
            for name, value in variables.items():
                patch.setenv(name, value)
            try:
                return cli.main([*options, "-e", "print(script_args())", "--distributed"])
            except Joining:
                return None

    return run


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_launcher_alone_is_no_request_to_join(joins, launcher, capsys):
    assert joins(launcher) == 0
    output, note = capsys.readouterr()
    assert output == '("--distributed",)\n'  # after the script, it is the script's own
    assert "each of these 2 processes runs alone" in note

    second = {name: value.replace("0", "1") for name, value in launcher.items()}
    assert joins(second) == joins(launcher | {"JAX_NUM_PROCESSES": "1"}) == 0
    assert capsys.readouterr() == (output * 2, "")


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_option_or_a_jax_variable_is_a_request_to_join(joins, launcher):
    assert joins(launcher, "--distributed") is None
    assert joins(launcher | {"JAX_NUM_PROCESSES": "2"}) is None
    assert joins(launcher | {"JAX_COORDINATOR_ADDRESS": "127.0.0.1:1"}) is None
    assert joins(dict.fromkeys(launcher, "1"), "--distributed") == 0  # a job of one task


def test_the_option_needs_a_script_and_others_to_join(joins, capsys):
    assert joins({}, "--distributed") == 1
    assert "found no other processes" in capsys.readouterr().err
    assert joins({}, "--distributed", "check") == 2
