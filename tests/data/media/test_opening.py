import os
import socket
import sys
import threading

import av
import numpy as np
import pytest
from PIL import Image

import dalang

READERS = ["read_video", "read_audio", "read_image"]
H264 = {"codec": "libx264", "pixels": "yuv420p", "audio_codec": "aac"}
FILMS = [
    ("a.mp4", H264),
    ("a.mp4", {**H264, "options": {"movflags": "faststart"}}),
    ("a.mp4", {**H264, "options": {"movflags": "empty_moov", "frag_duration": "500000"}}),
    ("a.mkv", H264),
    ("a.flv", H264),
    ("a.ts", H264),
    ("a.avi", {"codec": "mjpeg", "pixels": "yuvj420p", "audio_codec": "pcm_s16le"}),
    ("a.wmv", {"codec": "wmv2", "pixels": "yuv420p", "audio_codec": "pcm_s16le"}),
    ("a.mpg", {"codec": "mpeg2video", "pixels": "yuv420p", "audio_codec": "mp2"}),
    ("a.gif", {"codec": "gif", "pixels": "rgb8"}),
    ("a.apng", {"codec": "apng", "pixels": "rgb24"}),
    ("a.webm", {"codec": "libvpx", "pixels": "yuv420p", "options": {"live": "1"}}),
    ("a.ivf", {"codec": "libvpx", "pixels": "yuv420p"}),
    ("a.y4m", {"codec": "rawvideo", "pixels": "yuv420p"}),
    ("a.mxf", {"codec": "mpeg2video", "pixels": "yuv420p", "audio_codec": "pcm_s16le"}),
]
SOUNDS = [
    ("a.wav", "pcm_s16le"),
    ("a.aiff", "pcm_s16be"),
    ("a.flac", "flac"),
    ("a.mp3", "libmp3lame"),
    ("a.ogg", "libopus"),
    ("a.m4a", "aac"),
    ("a.au", "pcm_s16be"),
    ("a.caf", "pcm_s16le"),
    ("a.w64", "pcm_s16le"),
    ("a.wv", "wavpack"),
]


def cuts(path):
    """Leaves the file cut off at one place after another."""
    whole = path.read_bytes()
    for share in np.linspace(0.02, 0.95, 12):
        path.write_bytes(whole[: int(len(whole) * share)])
        yield


@pytest.mark.parametrize(("name", "settings"), FILMS)
def test_a_cut_off_film_is_an_error(make, watch, noise, name, settings):
    sound = noise.sound(48000) if "audio_codec" in settings else None
    path = make(name, noise.frames(25), sound, fps=25, rate=48000, **settings)
    assert len(watch(path)) == 25
    for _ in cuts(path):
        with pytest.raises(dalang.DaError, match="cut off"):
            watch(path)


@pytest.mark.parametrize(("name", "codec"), SOUNDS)
def test_a_cut_off_sound_is_an_error(make, run, noise, name, codec):
    path = make(name, sound=noise.sound(144000), rate=48000, audio_codec=codec)
    assert len(run("read_audio(path).samples", path)) >= 144000
    for _ in cuts(path):
        with pytest.raises(dalang.DaError, match="cut off"):
            run("read_audio(path)", path)


@pytest.mark.parametrize("kind", ["rf64", "sphere"])
def test_a_length_in_a_longer_header_is_checked(make, run, noise, kind):
    path = make("a.wav", sound=noise.sound(40000), audio_codec="pcm_s16le", options={"rf64": "1"})
    if kind == "sphere":
        header = (
            "NIST_1A\n   1024\nsample_count -i 40000\nsample_rate -i 8000\nchannel_count -i 1\n"
            "sample_n_bytes -i 2\nsample_byte_format -s2 01\nend_head\n"
        )
        path.write_bytes(header.encode().ljust(1024) + bytes(80000))
    assert len(run("read_audio(path).samples", path)) == 40000
    for _ in cuts(path):
        with pytest.raises(dalang.DaError, match="cut off"):
            run("read_audio(path)", path)


def test_a_dv_film_is_whole_frames(make, watch):
    path = make(
        "a.dv", np.zeros((2, 576, 720, 3), np.uint8), codec="dvvideo", pixels="yuv420p", fps=25
    )
    assert len(watch(path, "size = [4, 4]")) == 2
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(dalang.DaError, match="cut off"):
        watch(path)


def test_damage_in_the_middle_is_an_error_with_its_time(make, watch, noise):
    path = make("a.mp4", noise.frames(40), **H264)
    with av.open(path) as file:
        packet = list(file.demux())[20]
    with path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(b"\xff" * packet.size)
    with pytest.raises(dalang.DaError, match=r"damaged or cut off after [12]\.\d\d s"):
        watch(path)


def test_whole_files_with_loose_bookkeeping_are_read(make, run, watch, noise):
    live = make("live.mkv", noise.frames(3), options={"live": "1"})
    annotated = make("phone.mp4", noise.frames(3), **H264)
    annotated.write_bytes(annotated.read_bytes() + b"notes that a phone appended")
    assert len(watch(live)) == len(watch(annotated)) == 3

    piped = make("piped.wav", sound=noise.sound(3001), audio_codec="pcm_s16le")
    data = bytearray(piped.read_bytes())
    for at in (4, data.index(b"data") + 4):
        data[at : at + 4] = b"\xff" * 4
    piped.write_bytes(data)
    assert len(run("read_audio(path).samples", piped)) == 3001

    options = {"write_xing": "0"}
    bare = make("a.mp3", sound=noise.sound(8000), audio_codec="libmp3lame", options=options)
    assert len(run("read_audio(path).samples", bare)) >= 8000


@pytest.mark.parametrize(
    "name", ["12:30:00.png", "concat:a.png", "http:b", "%d.png", "a b*.jpg", "ñandú 写真.PNG", "-"]
)
def test_a_name_is_only_a_name(run, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Image.new("L", (2, 2), 0).save("1.png")
    Image.new("L", (2, 2), 255).save(tmp_path / name, "png")
    assert run("read_image(path)", name).min() == 1


@pytest.mark.parametrize("reader", READERS)
def test_what_is_not_media(run, noise, tmp_path, reader):
    files = {
        "empty.mp4": (b"", "is empty"),
        "notes.txt": (b"Some lines of text.\n" * 500, "is not a .* in a known format"),
        "table.mp3": (b"a,b\n" + b"1,2\n" * 500, "is not a .* in a known format"),
        "noise.jpg": (noise.random.bytes(5000), "is not a .* in a known format"),
        "words.srt": (b"1\n00:00:01,000 --> 00:00:02,000\nHi\n", "is not a .* in a known format"),
    }
    for name, (data, words) in files.items():
        (tmp_path / name).write_bytes(data)
        with pytest.raises(dalang.DaError, match=f"{name} {words}"):
            run(f"{reader}(path)", tmp_path / name)
    os.mkfifo(tmp_path / "feed")
    for name, words in [("", "is a folder"), ("feed", "is a pipe"), ("gone", "there is no file")]:
        with pytest.raises(dalang.DaError, match=words):
            run(f"{reader}(path)", tmp_path / name)


@pytest.fixture
def listener():
    """A port on loopback, and the connections that were made to it."""
    callers, done = [], threading.Event()

    def answer():
        while not done.is_set():
            try:
                connection, caller = server.accept()
            except TimeoutError:
                continue
            callers.append(caller)
            connection.close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(0.05)
        thread = threading.Thread(target=answer)
        thread.start()
        yield f"127.0.0.1:{server.getsockname()[1]}", callers
        done.set()
        thread.join()


def test_nothing_but_the_named_file_is_opened(make, run, noise, tmp_path, listener):
    address, callers = listener
    film = make("film.ts", noise.frames(3), noise.sound(8000), **H264)
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    paths = [f"{scheme}://{address}/film.ts" for scheme in ("http", "tcp", "cache:http")]
    paths += [f"concat:{film}", f"file:{film}"]
    for index, target in enumerate([f"http://{address}/film.ts", film.name]):
        for ending, text in [("m3u8", playlist), ("mp4", "ffconcat version 1.0\nfile {}\n")]:
            paths.append(tmp_path / f"{index}.{ending}")
            paths[-1].write_text(text.format(target))
    for path in paths:
        for reader in READERS:
            with pytest.raises(dalang.DaError, match=r"only local files|no file|known format"):
                run(f"{reader}(path)", path)
    assert callers == []
    with pytest.raises(av.FFmpegError):  # PyAV by itself does connect, and the listener sees it
        av.open(paths[0])
    assert callers


@pytest.mark.parametrize("reader", READERS)
def test_an_engine_without_files_refuses(reader):
    with pytest.raises(dalang.DaError, match="may not read or write files"):
        dalang.Engine(files=False).run(f'{reader}("film.mp4")')


def test_without_the_extra_only_the_readers_are_missing(make, run, noise, monkeypatch):
    film = make(frames=noise.frames(1))
    Image.new("L", (2, 2), 255).save(still := film.with_name("a.png"))
    monkeypatch.setitem(sys.modules, "av", None)
    for reader in READERS:
        with pytest.raises(dalang.DaError, match=f"{reader} needs Dalang's `media` extra") as error:
            run(f"{reader}(path)", film)
        assert "pip install 'av" in error.value.hint
    assert run("read_image(path)", still).min() == 1
    assert run("spectrogram(ones(4), 4, 1)", "").tolist() == [[2, 1, 0]]


def test_a_tiff_is_no_film(tmp_path):
    Image.new("RGB", (16, 16), "red").save(tmp_path / "a.tiff", compression="jpeg")
    with pytest.raises(dalang.DaError, match="use read_image"):
        dalang.Engine().run(f'read_video(r"{tmp_path / "a.tiff"}")')
