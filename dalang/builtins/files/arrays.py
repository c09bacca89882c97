"""Arrays in NumPy and MATLAB files."""

from pathlib import Path
from typing import Annotated, Any

from dalang.data.formats import arrays
from dalang.data.table.missing import Marks, Values
from dalang.interp.binding.parameters import Check, Elements
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import is_traced

CHAPTER = "Tables and files"

Known = Annotated[Elements, Check("a Number or an array, not traced", lambda x: not is_traced(x))]


@builtin
def read_npy(path: Path, *, missing: Values | None = None) -> Any:
    """Read an array from a NumPy .npy file.

    Args:
        path: A local file.
        missing: What stands for a missing value: a Number such as -9999, a String, or several.

    Returns:
        A Vector, Matrix or Array of Numbers or Bools; a List if the file holds strings.

    Examples:
        write_npy(zeros(10, 28, 28), "images.npy")
        print(shape(read_npy("images.npy")))

        # Weights that another program saved go straight into a layer.
        write_npy([2; -1], "w.npy")
        net = sequential(dense_layer(2, 1))
        net.params[0].w = read_npy("w.npy")
        print(net.predict([3, 1]))

    How it works:
        A file of Python objects is refused, since loading it could run code. Whole numbers that
        a Number would round (above 2^53) are read as text if the array has one axis, and are
        refused if it has more.

    Keywords:
        load numpy

    See also:
        write_npy, read_npz, read_mat
    """
    return arrays.read_npy(path, Marks(missing))


@builtin
def write_npy(x: Known, path: Path) -> None:
    """Write an array as a NumPy .npy file.

    Args:
        x: A Vector, Matrix or Array.
        path: The file to write or replace.

    Returns:
        Nothing.

    Examples:
        write_npy([1, 2; 3, 4], "weights.npy")
        print(read_npy("weights.npy"))

        # Keep pictures in their own shape, for a later script or for `numpy.load`.
        digits = read_csv("digits.csv")
        write_npy(reshape(digits.drop("digit").to_matrix(), rows(digits), 8, 8), "pictures.npy")
        print(shape(read_npy("pictures.npy")))

    Keywords:
        save numpy, save an array

    See also:
        read_npy, write_csv
    """
    arrays.write_npy(x, path)


@builtin
def read_npz(path: Path, name: str | None = None, *, missing: Values | None = None) -> Any:
    """Read the arrays in a NumPy .npz archive.

    Args:
        path: A local file, as `numpy.savez` or `numpy.savez_compressed` writes it.
        name: One array to read. The others are then not unpacked.
        missing: As in `read_npy`.

    Returns:
        A Record of the arrays by name, each as `read_npy` gives it; or the one that is named.

    Examples:
        data = read_npz("orchard.npz")
        print(data)

        # Fit a line through the harvest, by least squares.
        age = read_npz("orchard.npz", "age")
        print(round([age', ones(length(age), 1)] \\ data.kg, 2))

    How it works:
        An array of Python objects is refused, since loading it could run code.

    See also:
        read_npy, read_mat
    """
    found = arrays.read_npz(path, name, Marks(missing))
    return found if name is None else found[name]


@builtin
def read_mat(path: Path, name: str | None = None, *, missing: Values | None = None) -> Any:
    """Read the variables in a MATLAB or Octave .mat file.

    Args:
        path: A local file, of MATLAB's formats 4 to 7. Format 7.3 is refused.
        name: One variable to read. The others are then not unpacked.
        missing: As in `read_npy`.

    Returns:
        A Record of the variables by name, or the one that is named. A 1 × 1 matrix is a Number,
        and a single row or column a Vector. Characters are a String, a struct is a Record, and
        an array of cells or of structs is a List. A sparse matrix is filled in.

    Examples:
        print(read_mat("orchard.mat"))

        # Read one variable, and look inside it.
        site = read_mat("orchard.mat", "site")
        print("{site.name} has {site.trees} trees")

    Keywords:
        load matlab

    See also:
        read_npz, read_npy
    """
    from dalang.data.formats import matlab

    found = matlab.read_mat(path, name, Marks(missing))
    return found if name is None else found[name]
