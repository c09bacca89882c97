"""A classifier of pictures in one line."""

from pathlib import Path

from dalang.base.errors import DalangError
from dalang.base.wording import note
from dalang.builtins.media import PictureSize
from dalang.builtins.models.pretrained import named_network
from dalang.builtins.training.progress import share_bar
from dalang.interp.binding.context import context
from dalang.interp.binding.registry import builtin
from dalang.nn.foreign import hub
from dalang.nn.model.model import Model
from dalang.tasks import images
from dalang.tasks.images import fitting

CHAPTER = "Training"


@builtin
def fit_images(
    folder: Path,
    backbone: Path | Model | None = None,
    size: PictureSize | None = None,
    seed: int | None = None,
) -> Model:
    """Train a classifier on a folder of pictures, on top of a pretrained network.

    Args:
        folder: A folder with a subfolder of pictures for each label.
        backbone: A name for `pretrained`; by default "timm/resnet18.a1_in1k". Or a Model that
            starts with a `picture_layer`, of which a classifier's last layer is left off.
        size: For a named backbone, the `[height, width]` that pictures are resized to. Half the
            sides take a quarter of the time.
        seed: Reseeds the random generator first.

    Returns:
        A classifier that takes paths and pictures of any size, and of which all but the last layer
        is frozen. `evaluate` and `fit` also take a folder, with no labels after it.

    Examples:
        # This small backbone has never seen a seven, an eight or a nine.
        net = fit_images("handwriting/train", backbone = "digits_resnet", seed = 1)
        print(net.classes, net.evaluate("handwriting/test").accuracy > 0.8)

        path = list_files("handwriting/test/seven")[0]
        net = net.learn_one(path, "seven")
        print(net.predict_one(path), net.predict_one(read_image(path)))

    How it works:
        Each picture goes through the backbone once, a few at a time, and only its features are
        kept. A dense layer then learns from the standardised features, with an L2 penalty.

    Keywords:
        image classification, transfer learning, fine-tuning, classify photos

    See also:
        pretrained, read_images, unfreeze, learn_one, export_onnx
    """
    paths, labels = images.labelled(folder, note)
    if len(set(labels)) < 2:
        raise DalangError(f'all the pictures in {folder} have the one label "{labels[0]}"')
    if not isinstance(backbone, Model):
        context().require_files()
        backbone = named_network(backbone or Path(hub.DEFAULT), size)
    elif size is not None:
        raise DalangError("a Model has its own `size`", "give that to `pretrained`")
    with share_bar("pictures") as report:
        return fitting.fit_images(backbone, paths, labels, context().generator(seed), report)
