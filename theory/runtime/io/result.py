"""What every result can do: be saved, and become a Dataset or a table."""

import dataclasses
from collections.abc import Mapping
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas
lazy import xarray

from theory.runtime import checks
from theory.runtime.io import archive
from theory.runtime.io.files import PathLike
from theory.runtime.io.tables import printable
from theory.runtime.version import __version__


class Variable(NamedTuple):
    """An array of a result. One that has the name of its only dimension is that dimension's coordinate."""

    dimensions: tuple[str, ...]
    values: ArrayLike
    apart: bool = False  # its dimensions would multiply the rows of the table, so it joins that only by name
    filled: Mapping[tuple[str, ...], ArrayLike] = frozendict()  # masks, by their dimensions: False where it is padding


class Result:
    """Frozen data that carries its model and its settings."""

    def save(self, path: PathLike) -> None:
        """Write the whole result to a file that its package's ``load`` opens.

        Parameters
        ----------
        path : str or path
            The file, usually named ``*.npz``. One that exists is replaced once the new one is complete.

        Raises
        ------
        ValueError
            If no file can be written there.
        """
        archive.save(path, self)

    def to_xarray(self) -> xarray.Dataset:
        """The numbers, on named dimensions. It needs the extra ``tables``.

        Returns
        -------
        xarray.Dataset
            The model and the settings are its attributes, as numbers or text, so ``to_netcdf`` can write it.

        Raises
        ------
        ImportError
            If pandas or xarray is not installed.

        Examples
        --------
        >>> import theory
        >>> data = theory.state_evolution(theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1), m0=1).to_xarray()
        >>> float(data["m"].sel(step=1)), data.attrs["estimator"]
        (0.75, 'bayes')
        """
        return self._dataset(self._variables())

    def to_pandas(self, *names: str) -> pandas.DataFrame:
        """A long table, with a row for each point and a column for each dimension and each variable.

        It needs the extra ``tables``.

        Parameters
        ----------
        *names : str
            The variables of `to_xarray` to take. Left out, they are all but those that would multiply the rows, such
            as functions of two times.

        Returns
        -------
        pandas.DataFrame
            Its ``attrs`` hold the model and the settings.

        Raises
        ------
        ValueError
            If the result has no variable of such a name.
        ImportError
            If pandas or xarray is not installed.

        Examples
        --------
        >>> import theory
        >>> theory.state_evolution(theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1), m0=1, steps=1).to_pandas("m")
           step     m
        0     0  1.00
        1     1  0.75
        """
        variables = self._variables()
        data = self._dataset(variables)
        options = [str(name) for name in data.data_vars]
        chosen = [checks.choice("Each name", name, options) for name in names]
        chosen = chosen or [name for name in options if not variables[name].apart]
        data = data[chosen]
        table = data.to_dataframe().reset_index() if data.sizes else data.expand_dims("row").to_dataframe()
        if masks := [mask for name in chosen for mask in variables[name].filled.items()]:
            table = table[_filled_rows(masks, dict(data.sizes))].reset_index(drop=True)
        table.attrs = data.attrs
        return table

    def _variables(self) -> dict[str, Variable]:
        """A result that holds arrays names their dimensions here. Any other has its numbers as variables."""
        return {name: Variable((), float(value)) for name, value in self._parts().items() if _is_number(value)}

    def _settings(self) -> dict[str, Any]:
        """Whatever is neither a variable nor bulky becomes an attribute."""
        return {name: value for name, value in self._parts().items() if not isinstance(value, np.ndarray)}

    def _parts(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.repr}  # type: ignore[arg-type]

    def _dataset(self, variables: dict[str, Variable]) -> xarray.Dataset:
        if missing := [name for name in ("pandas", "xarray") if find_spec(name) is None]:
            raise ImportError(f'Tables need {" and ".join(missing)}; run pip install ".[tables]" in the clone.')
        settings = {name: x for name, x in self._settings().items() if x is not None and name not in variables}
        return xarray.Dataset(
            {name: (x.dimensions, np.array(x.values)) for name, x in variables.items()},
            attrs={name: _attribute(x) for name, x in settings.items()} | {"spiked_dmft_version": __version__},
        )


def _filled_rows(masks: list[tuple[tuple[str, ...], ArrayLike]], sizes: dict[Any, int]) -> ArrayLike:
    """A row counts if along each of its dimensions some variable reaches it."""
    reached: dict[tuple[str, ...], Any] = {}
    for dimensions, mask in masks:
        whole = xarray.Variable(dimensions, mask).set_dims(sizes).values  # type: ignore[no-untyped-call]
        reached[dimensions] = reached.get(dimensions, False) | whole
    return np.all(list(reached.values()), axis=0).ravel()


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) or getattr(value, "is_number", False)  # the latter from SymPy


def _attribute(value: Any) -> str | int | float:
    """In a form that every version of netCDF holds, which leaves out truth values and integers over 32 bits."""
    if isinstance(value, Integral | np.bool_):
        return int(value) if abs(int(value)) < 2**31 else str(value)
    return float(value) if isinstance(value, Real) else printable(str(value))
