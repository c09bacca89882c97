"""Reading videos, sounds and pictures."""

import functools
from pathlib import Path
from typing import Annotated, Any

from dalang.base.extras import import_extra
from dalang.base.wording import note
from dalang.data.media import spectra
from dalang.interp.binding.parameters import Check, Count, NonNegative, Vector
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Stream

CHAPTER = "Images, sound and video"

PictureSize = Annotated[
    tuple[int, int],
    Check(
        "[height, width], each from 1 to 16000", lambda size: 1 <= min(size) <= max(size) <= 16000
    ),
]
WindowSize = Annotated[int, Check("a whole number, 2 or more", lambda n: n >= 2)]


@builtin
def read_video(
    path: Path,
    size: PictureSize | None = None,
    gray: bool = False,
    audio_above: NonNegative | None = None,
) -> Stream:
    """Read a video one frame at a time, each with its own sound, in constant memory.

    Args:
        path: A local file, such as an MP4, MOV, WebM, MKV, AVI or GIF.
        size: The `[height, width]` to scale each frame to.
        gray: Whether to give one channel of brightness in place of red, green and blue.
        audio_above: A frame whose `level` is not above this is `none`, and is not converted.

    Returns:
        A Stream of Records `{time, frame, audio, level}`: the seconds since the first frame; the
        picture, as height × width × channels in 0 … 1; a Vector of its sound, of one length for
        the whole video; and the root mean square of that. In a video with no sound, `audio` is
        empty and `level` is 0.

    Examples:
        for moment in take(read_video("bounce.mp4"), 2)
            print(moment.time, shape(moment.frame), length(moment.audio))
        end

        # The ball beeps when it lands. Look only at those frames.
        for moment in read_video("bounce.mp4", size = [12, 16], gray = true, audio_above = 0.2)
            if type(moment.frame) != "None"
                row = argmax(sum(moment.frame[:, :, 0], axis = 1))
                print("beep at {moment.time:.1f} s, with the ball in row {row} of 12")
            end
        end

    How it works:
        A frame's sound starts at the frame's timestamp and lasts one frame at the video's usual
        rate. It is the mean of the channels, with zeros where the video has none. Frames are
        turned as a player would show them, and shrunk by averaging over areas.

        The `level` of a frame that lasts longer is that of its loudest such stretch.

        Quiet frames still have to be decoded, since later frames are built from them. What
        `audio_above` saves is scaling them and turning them into numbers.

    Keywords:
        load a video, mp4, movie, frames

    See also:
        read_audio, read_image, spectrogram, take
    """
    import_extra("av", "media", "read_video")
    from dalang.data.media import video

    return Stream(video.read_video(path, size, gray, audio_above), f"frames of {path}")


@builtin
def read_audio(path: Path) -> dict[str, Any]:
    """Read all the sound of a sound file or a video.

    Args:
        path: A local file, such as a WAV, FLAC, MP3, Ogg, M4A or MP4.

    Returns:
        A Record `{samples, rate}`: a Vector with the mean of the channels, where full scale is
        −1 … 1, and the number of samples in a second.

    Examples:
        sound = read_audio("bounce.mp4")
        print("{length(sound.samples) / sound.rate:.1f} s at {sound.rate} samples a second")

        seconds = (0 to length(sound.samples) - 1) / sound.rate
        show(plot(seconds, sound.samples, xlabel = "seconds", title = "Three beeps"))

    Keywords:
        load audio, wav, mp3

    See also:
        spectrogram, read_video, windows
    """
    import_extra("av", "media", "read_audio")
    from dalang.data.media import sound

    samples, rate = sound.read_audio(path)
    return {"samples": samples, "rate": rate}


@builtin
def read_image(path: Path, size: PictureSize | None = None, gray: bool = False) -> Any:
    """Read a picture as an array, the right way up.

    Args:
        path: A local file, such as a PNG, JPEG, WebP, TIFF or BMP. A video gives its first frame.
        size: The `[height, width]` to scale it to.
        gray: Whether to give one channel of brightness in place of red, green and blue.

    Returns:
        An Array of height × width × channels in 0 … 1, with 3 channels, or 1 if `gray`.

    Examples:
        picture = read_image("bounce.mp4")
        print(shape(picture))
        show(image(picture))

        # Pictures of any size become one batch for a network.
        save_plot(plot([1, 4, 9]), "rising.png")
        save_plot(plot([9, 4, 1]), "falling.png")
        X = stack(map(["rising.png", "falling.png"], name => read_image(name, [32, 48], true)))
        print(shape(X))

    How it works:
        A photo is turned as its EXIF orientation says, before `size` applies. Transparent parts
        are laid over white, and 16-bit pictures keep their precision. Shrinking averages over
        areas, so fine patterns do not turn into false ones. Brightness is
        `0.299 red + 0.587 green + 0.114 blue`.

    Keywords:
        load an image, open an image, png, jpeg, photo

    See also:
        read_images, read_video, image, stack, cnn_classifier
    """
    from dalang.data.media import any_picture

    return any_picture.read_image(path, size, gray)


@builtin
def read_images(folder: Path, size: PictureSize, gray: bool = False) -> dict[str, Any]:
    """Read a folder of pictures as one batch, with labels from its subfolders.

    Args:
        folder: A folder with a subfolder of pictures for each label, or with just pictures.
        size: The `[height, width]` to scale each one to.
        gray: Whether to give one channel of brightness in place of red, green and blue.

    Returns:
        A Record `{pictures, labels, paths}`: an Array of pictures × height × width × channels in
        0 … 1; a List with the name of each one's subfolder, or `none` if there are no subfolders;
        and a List of their paths, in the order of `list_files`.

    Examples:
        data = read_images("handwriting/train", [8, 8], gray = true)
        print(shape(data.pictures), unique(data.labels))
        print(data.paths[0])

    How it works:
        Each file is read as by `read_image`, on all cores. One that cannot be read is an error
        that names it. Hidden files are passed over, and so, with a note, are those whose names do
        not end as a picture's does, and subfolders with no pictures.

    Keywords:
        image folder, image dataset, load images

    See also:
        read_image, fit_images, list_files, cnn_classifier
    """
    from dalang.data.media import any_picture, folders

    paths, labels = folders.find_pictures(folder, note)
    read = functools.partial(any_picture.read_image, size=size, gray=gray)
    pictures = folders.stacked(read, paths, (*size, 1 if gray else 3))
    return {"pictures": pictures, "labels": labels, "paths": [x.as_posix() for x in paths]}


@builtin
def spectrogram(samples: Vector, size: WindowSize, hop: Count) -> Any:
    """Measure how strong each frequency is in each short stretch of a signal.

    Args:
        samples: The signal, such as the `samples` of `read_audio` or a frame's `audio`.
        size: The samples in one window. More tell frequencies apart better, and times worse.
        hop: The samples from the start of one window to the start of the next.

    Returns:
        A Matrix of magnitudes, with a row for each whole window and `floor(size / 2) + 1`
        columns. Row i starts at sample `i * hop`, and column k is the frequency `k * rate / size`.

    Examples:
        rate = 8000
        tone = sin(2 * pi * 1000 * (0 to 799) / rate)
        S = spectrogram(tone, 64, 32)
        print("{shape(S)}, strongest at {argmax(S[0]) * rate / 64} Hz")

        # A rising whistle, with time across and the highest frequency at the top.
        t = (0 to 7999) / rate
        S = spectrogram(sin(2 * pi * 1800 * t^2), 128, 64)
        show(image(reverse(S'), title = "From 0 to 3600 Hz in one second"))

    How it works:
        Each window is multiplied by a periodic Hann taper and goes through a fast Fourier
        transform (FFT). Nothing is padded or normalised: a sine of amplitude 1 peaks near
        `size / 4`. The rows are steps and the columns channels, as sequence models take them.
        Networks usually learn better from `log(S + 0.001)`.

    Keywords:
        fft, stft, fourier transform, audio features

    See also:
        read_audio, read_video, windows
    """
    return spectra.spectrogram(samples, size, hop)
