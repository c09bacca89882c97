"""Networks that were trained elsewhere."""

from pathlib import Path
from typing import Annotated, TypeAlias

from dalang.base.errors import DalangError
from dalang.builtins.media import PictureSize
from dalang.builtins.models import samples
from dalang.builtins.models.samples import Inputs, Targets
from dalang.builtins.specs import LayerSpec
from dalang.interp.binding.parameters import Check, Mismatch, accepts
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import to_value
from dalang.nn.foreign import hub, loading, resnets
from dalang.nn.foreign.state_dicts import read_modules
from dalang.nn.model.model import Model

CHAPTER = "Models"

Names: TypeAlias = Annotated[list[str], Check("a List of Strings", bool)]


@builtin(must_use=True)
def load_weights(
    model: Model,
    path: Path,
    example: Inputs = None,
    expected: Targets = None,
    names: Names | None = None,
) -> Model:
    """Fill a model with the weights of a PyTorch network that is built the same way.

    Args:
        model: A Model with a layer for each of the network's modules. It is not changed.
        path: The state dict, as a safetensors file. A pickle from `torch.save` is refused.
        example: A sample or a batch, with channels last. A model that flattens or reshapes needs
            one, unless it knows the size of its samples.
        expected: What PyTorch gives for `example`, in `eval` mode. A difference is then an error.
            The example must then have values that vary.
        names: The modules to take, in the order of the layers. A name such as "encoder" stands
            for all the modules inside it.

    Returns:
        A new Model with those weights and running statistics, which scales neither inputs nor
        targets. A classifier that had no labels gets 0, 1, 2, ….

    Examples:
        # In PyTorch: Sequential(Conv2d(1, 8, 3), ReLU(), MaxPool2d(2), Flatten(), Linear(72, 10)).
        net = sequential((
            conv2d_layer(1, 8, 3, padding = "valid", activation = "relu"),
            maxpool_layer(2),
            flatten_layer(),
            dense_layer(72, 10)))
        net = net.load_weights("digits_cnn.safetensors", example = zeros(8, 8, 1))

        data = read_csv("digits.csv")[1500:]
        X = reshape(data.drop("digit").to_matrix() / 16, rows(data), 8, 8, 1)
        print("accuracy {mean(argmax(net.predict(X), axis = 1) == data.digit):.2f}")

    How it works:
        Each layer takes the module whose arrays have its shapes. The file keeps no order, so
        modules of one shape go by the indices of a Sequential, such as "body.0" and "body.2".
        Any others need `names`; or `expected`, with which they are tried in the order of their
        names. A layer or a module that is left over is an error.

        Kernels are transposed, and the dense layer after a flattened picture is reordered. The
        file holds no activations, strides, padding or heads, so only `expected` can check those.

    Keywords:
        pytorch weights, safetensors, state dict, import weights

    See also:
        pretrained, freeze, cut, load_model
    """
    if model.encoding is not None or model.scaling == "centred":
        raise DalangError(
            f"a model from {model.kind} prepares its own inputs, so it takes no PyTorch weights",
            "build the network with `sequential` or `graph`",
        )
    x = None if example is None else samples.inputs(model, example)
    y = None if expected is None else samples.data(expected, "expected")
    return loading.with_weights(model, read_modules(path), names, x, y)


@builtin
def pretrained(name: Path, size: PictureSize | None = None) -> Model:
    """Give a ResNet that has been trained on many pictures, with its preprocessing.

    Args:
        name: A model of timm's on Hugging Face, such as "timm/resnet18.a1_in1k" or
            "timm/resnet50.a1_in1k"; a local folder with its `model.safetensors` and `config.json`;
            or a safetensors file of timm's or torchvision's weights.
        size: The `[height, width]` that pictures are resized to; by default that of its training.

    Returns:
        A classifier made of ordinary layers, which takes paths and pictures of any size. Its labels
        are those in `config.json`, or else the classes' numbers. `cut(-2)` gives its features.

    Examples:
        # A small one, which has learned the digits 0 to 6.
        net = pretrained("digits_resnet")
        print(net.classes)
        print(shape(net.cut(-2).predict(list_files("handwriting/test/nine"))))

    How it works:
        A name that is no local path is downloaded once, into Hugging Face's cache, which needs
        Dalang's `pretrained` extra. The file's shapes tell the depth, the widths and the groups of
        a ResNet, a wide ResNet or a ResNeXt. Other architectures are refused.

        The first layer is a `picture_layer` with the settings in `config.json`. Without that file,
        it has ImageNet's mean and deviation, a size of 224 and a crop of 0.875.

    Reference:
        Wightman, Touvron and Jégou (2021), ResNet Strikes Back: An Improved Training Procedure in
        timm, arXiv:2110.00476.

    Keywords:
        pretrained model, transfer learning, hugging face, imagenet

    See also:
        fit_images, cut, add_head, freeze, load_weights, picture_layer
    """
    return named_network(name, size)


def named_network(name: Path, size: tuple[int, int] | None) -> Model:
    weights, config = hub.located(name)
    try:
        own = config.get("pretrained_cfg", config)
        settings = {
            "kind": "picture",
            "size": size or own.get("input_size", [3, 224, 224])[1:],
            "crop": own.get("crop_pct", 0.875),
            **{x: own[x] for x in ("mean", "std", "interpolation") if x in own},
        }
        first = accepts(LayerSpec).convert(to_value(settings))
        labels = list(map(str, config.get("label_names") or ()))
        if own.get("crop_mode", "center") != "center":
            raise Mismatch
    except (AttributeError, KeyError, TypeError, Mismatch, DalangError) as error:
        hint = error.message if isinstance(error, DalangError) else None
        raise DalangError(f"{name} has settings that cannot be used", hint) from None
    return resnets.resnet(read_modules(weights), first, labels)
