"""Results on disk: ``.npz`` files that hold arrays, a JSON description and a format version, and never a pickle."""

import dataclasses
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
lazy import sympy

from theory.runtime.io.files import PathLike, replacing
from theory.runtime.io.kinds import KNOWN, Kinds
from theory.runtime.version import __version__

FORMAT = 2  # it adds fields and a checksum to format 1, whose files open with those fields' defaults
_HEADER = "header"
_CRC_BYTES, _CRC_OF_WHOLE = 4, 0x2144DF1C  # any bytes followed by their own CRC-32 have this one


def _fields(record: Any, for_file: bool) -> dict[str, Any]:
    """In a file, a record's ``_to_file`` may put a label in place of code. A label must never name a store's piece."""
    names = getattr(record, "_fields", None) or [field.name for field in dataclasses.fields(record)]
    labels = record._to_file() if for_file and hasattr(record, "_to_file") else {}
    return {name: getattr(record, name) for name in names} | labels


def encode(value: Any, arrays: dict[str, Any], for_file: bool = False) -> Any:
    """The JSON form of nested dataclasses, named tuples and containers. Arrays go into ``arrays``."""
    within = partial(encode, arrays=arrays, for_file=for_file)
    if isinstance(value, np.ma.MaskedArray):
        return {"masked": encode((value.data, np.ma.getmaskarray(value)), arrays)}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        return {
            "kind": type(value).__name__,
            "fields": {name: within(x) for name, x in _fields(value, for_file).items()},
        }
    if isinstance(value, Mapping):
        return {"pairs": [[within(key), within(item)] for key, item in value.items()]}
    if isinstance(value, list):
        return {"list": within(tuple(value))}
    if isinstance(value, tuple):
        return [within(item) for item in value]
    if getattr(value, "is_Float", False):  # from SymPy
        return {"digits": str(value)}
    if getattr(value, "is_Number", False) and str(value) in ("0", "oo", "nan"):  # its exact stand-ins for floats
        return float(value)
    if isinstance(value, np.datetime64 | np.timedelta64):  # as a Python object it may be a bare integer
        return {"only": encode(np.asarray(value), arrays)}
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, np.number) and value.dtype != type(plain):  # narrower than Python's own
        return {"scalar": encode(plain, arrays), "dtype": value.dtype.name}
    if isinstance(plain, complex):
        return {"complex": [plain.real, plain.imag]}
    if not isinstance(plain, str | int | float | None):
        raise ValueError(f"A {type(value).__name__} cannot be stored; numbers, strings, arrays and dicts of them can.")
    return plain


def _decode(value: Any, arrays: Mapping[str, Any], kinds: Kinds) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays, kinds) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "only" in value:
        return _decode(value["only"], arrays, kinds)[()]
    if "masked" in value:
        return np.ma.MaskedArray(*_decode(value["masked"], arrays, kinds))
    if "list" in value:
        return list(_decode(value["list"], arrays, kinds))
    if "scalar" in value:
        return np.dtype(value["dtype"]).type(_decode(value["scalar"], arrays, kinds))
    if "complex" in value:
        return complex(*value["complex"])
    if "digits" in value:
        return sympy.Float(value["digits"], "")
    if "pairs" in value:
        return dict(_decode(value["pairs"], arrays, kinds))
    if value["kind"] not in kinds:
        raise ValueError(f"it holds a {value['kind']}, which another package's load opens")
    fields = {name: _decode(item, arrays, kinds) for name, item in value["fields"].items()}
    kind = kinds[value["kind"]]()
    return getattr(kind, "_from_file", kind)(**fields)  # a file holds every field, even one that a caller may not give


def check_kinds(value: Any) -> None:
    """Refuse a class that no ``load`` knows, which would be written and then never open."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        if type(value).__name__ not in KNOWN or KNOWN[type(value).__name__]() is not type(value):
            raise ValueError(f"A {type(value).__name__} cannot be stored; give its numbers or arrays.")
        check_kinds(_fields(value, for_file=True))
    elif isinstance(value, Mapping | list | tuple):
        for item in value.items() if isinstance(value, Mapping) else value:
            check_kinds(item)


def save(path: PathLike, result: Any, durable: bool = True) -> None:
    """The zip file's comment is the CRC of all before it. The CRCs of its members leave out the zip's own records."""
    check_kinds(result)
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "version": __version__, "result": encode(result, arrays, for_file=True)}
    arrays[_HEADER] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path, durable) as file:
        np.savez(file, allow_pickle=False, **arrays)
        file.seek(-2, os.SEEK_END)  # the length of the comment
        file.write(_CRC_BYTES.to_bytes(2, "little"))
        file.write(_crc(file).to_bytes(_CRC_BYTES, "little"))


def load(path: PathLike, kinds: Kinds = KNOWN) -> Any:
    """What `save` wrote. Raises ``ValueError`` for any other file, and ``OSError`` if there is none to read."""
    with Path(path).open("rb") as file:
        try:
            whole = _crc(file) == _CRC_OF_WHOLE
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                if not whole and zipfile.ZipFile(file).testzip() is not None:  # NumPy may stop short of a member's CRC
                    raise zipfile.BadZipFile
                header = json.loads(arrays[_HEADER].tobytes())
                if header["format"] > FORMAT:
                    raise ValueError(f"it is from the newer release {header['version']}")
                if not whole and header["format"] > 1:
                    raise zipfile.BadZipFile
                return _decode(header["result"], arrays, kinds)
        except ValueError as error:
            raise ValueError(f"Cannot load {os.fspath(path)!r}: {error}.") from error
        except MemoryError, ImportError:
            raise
        except Exception as error:  # zipfile and its codecs have many ways to fail
            raise ValueError(f"Cannot load {os.fspath(path)!r}: it is damaged, or is no spiked-dmft result.") from error


def _crc(file: BinaryIO) -> int:
    crc = file.seek(0)
    while block := file.read(2**16):
        crc = zlib.crc32(block, crc)
    return crc
