"""Results as plain netCDF files, which xarray also opens by itself.

netCDF has no None, bool, dict or 128-bit integer, and xarray gives some attribute names a meaning.
So whatever would not come back as it went is written as JSON, in one attribute of the file.
"""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ._atomic import replacing

FORMAT = 1
_VERSION, _EXACT = "bayes_psrl_format", "bayes_psrl_exact"
_RESERVED = {
    *(_VERSION, _EXACT, "add_offset", "bounds", "calendar", "coordinates", "dtype"),
    *("missing_value", "scale_factor", "units", "CLASS", "DIMENSION_LIST", "NAME"),
    *("DIMENSION_LABELS", "REFERENCE_LIST"),
}


def save(results: xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write results, a slice of them or joined runs to a netCDF file, creating its folder.

    A file already at ``path`` is replaced only once the new one is complete. Attributes may hold
    None, numbers, text, bytes, paths and NumPy values, and lists, tuples, sets and dicts of them.
    """
    if not isinstance(results, xr.Dataset):
        raise TypeError(f"save(results, path) takes a Dataset first, not {type(results).__name__}")
    stacked = {
        dim: list(index.names)
        for dim, index in results.indexes.items()
        if index.nlevels > 1 and dim in results.dims
    }
    plain = results.reset_index(list(stacked)).drop_encoding()
    notes: dict[Any, Any] = {name: {} for name in plain.variables}
    stored = {name: _storable(plain.variables[name], notes[name]) for name in plain.variables}
    exact = {"variables": notes, "stacked": stacked}
    attrs = _plain_attrs(plain.attrs, exact) | {_VERSION: FORMAT}
    plain = xr.Dataset(
        {name: stored[name] for name in plain.data_vars},
        {name: stored[name] for name in plain.coords},
        attrs | {_EXACT: json.dumps(exact)},
    )
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(plain.to_netcdf(engine="h5netcdf"))  # HDF5 cannot recover from a failed write


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """Read what ``save`` wrote into memory, exactly as it was. No code in a file is ever run."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(
            f"{path} is a folder, but load reads a file that save wrote. For the results in a "
            "store, call bp.run with it again"
        )
    path.open("rb").close()  # a missing file is not a damaged one
    try:
        results = xr.load_dataset(path, engine="h5netcdf").drop_encoding()
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} is not a netCDF-4 file, or is damaged: {error}") from None
    version = results.attrs.pop(_VERSION, None)
    if version is None and "regret" not in results:
        raise ValueError(f"{path} holds no results of bayes_psrl")
    if version not in (None, FORMAT):
        raise ValueError(
            f"{path} has format version {version}, but this release reads version {FORMAT}: "
            "upgrade bayes-psrl"
        )
    exact = json.loads(results.attrs.pop(_EXACT, "{}"))
    for name, note in exact.get("variables", {}).items():
        if name in results.variables:
            results[name] = _restored(results.variables[name], note)
    results.attrs.update(_decode(exact.get("attrs", {"dict": []})))
    return results.set_index(exact["stacked"]) if exact.get("stacked") else results


def _is_plain(text: Any) -> bool:
    """Whether HDF5 holds this value as a string."""
    return isinstance(text, str) and bool(text) and not re.search("[\0\ud800-\udfff]", text)


def _plain_attrs(attrs: dict[Any, Any], note: dict[str, Any]) -> dict[str, Any]:
    """The attributes as text. Those that this changes or leaves out go into ``note``."""
    plain, odd = {}, {}
    for name, value in attrs.items():
        named = isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)
        if not named or name in _RESERVED:
            odd[name] = value
        elif type(value) is str and _is_plain(value):
            plain[name] = value
        else:
            plain[name], odd[name] = json.dumps(_encode(value)), value
    if odd:
        note["attrs"] = _encode(odd)
    return plain


def _storable(variable: xr.Variable, note: dict[str, Any]) -> xr.Variable:
    values = variable.to_numpy()
    if values.dtype.kind in "OU":
        note["dtype"] = values.dtype.str
        if not all(map(_is_plain, values.flat)):
            note["json"] = True
            values = _each(lambda item: json.dumps(_encode(item)), values.astype(object))
        values = values.astype(str)
    return xr.Variable(variable.dims, values, _plain_attrs(variable.attrs, note))


def _restored(variable: xr.Variable, note: dict[str, Any]) -> xr.Variable:
    values = variable.to_numpy()
    if note.get("json"):
        values = _each(lambda text: _decode(json.loads(text)), values)
    attrs = variable.attrs | _decode(note.get("attrs", {"dict": []}))
    values = values.astype(note.get("dtype", values.dtype), copy=False)
    return xr.Variable(variable.dims, values, attrs, fastpath=True)


def _each(function: Callable[[Any], Any], values: Any) -> Any:
    return np.fromiter(map(function, values.flat), object, values.size).reshape(values.shape)


_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict}


def _encode(value: Any) -> Any:
    """``value`` for JSON. What JSON lacks becomes ``{kind: content}``."""
    match value:
        case np.ndarray() | np.generic() if value.dtype.kind in "biufcmMSUO":
            flat = value.ravel().astype(np.int64) if value.dtype.kind in "mM" else value.ravel()
            shape = list(value.shape) if isinstance(value, np.ndarray) else None
            return {"numpy": [value.dtype.str, shape, _encode(flat.tolist())]}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(item) for item in value]
        case dict():
            return {"dict": [_encode(list(pair)) for pair in value.items()]}
        case tuple() | set() | frozenset() if type(value).__name__ in _COLLECTIONS:
            return {type(value).__name__: _encode(list(value))}
        case bytes():
            return {"bytes": value.hex()}
        case complex():
            return {"complex": [value.real, value.imag]}
        case Path():
            return {"path": str(value)}
    raise TypeError(f"cannot save {value!r:.60} in an attribute or label: turn it into text")


def _decode(value: Any) -> Any:
    match value:
        case list():
            return [_decode(item) for item in value]
        case {"numpy": [dtype, shape, items]}:
            array = np.fromiter(_decode(items), object).astype(dtype)
            return array[0] if shape is None else array.reshape(shape)
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"complex": parts}:
            return complex(*parts)
        case {"path": text}:
            return Path(text)
        case dict():
            ((kind, items),) = value.items()
            return _COLLECTIONS[kind](_decode(items))
    return value
