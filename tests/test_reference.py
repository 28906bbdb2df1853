"""docs/api.md lists every public name, and each has a docstring that is enough to use it."""

import annotationlib
import dataclasses
import inspect
import re
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

import pytest

from theory.runtime.io.kinds import KNOWN
from theory.runtime.io.result import Result

PACKAGES = "theory", "simulate", "simulate.halting", "simulate.phase_retrieval", "phase_diagrams"
EXPORTED = {f"{package}.{name}" for package in PACKAGES for name in resolve_name(package).__all__} - {*PACKAGES}
PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
LISTED = set(re.findall(r"`((?:theory|simulate|phase_diagrams)\.[\w.]+)`", PAGE))


def public(name):
    package, _, last = name.rpartition(".")
    return getattr(resolve_name(package), last)


PUBLIC = {name: public(name) for name in sorted(LISTED)}
PUBLIC |= {name: kind() for name, kind in KNOWN.items() if issubclass(kind(), Result)}
PUBLIC["DMFTEquations"] = resolve_name("theory.symbolic.dynamics:DMFTEquations")


def sections(thing):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    return {"summary": parts[0].strip()} | dict(zip(parts[1::2], parts[2::2], strict=True))


def described(text):
    """The names that head an entry which says something."""
    heads = re.findall(r"^([\w*, \\]+?)(?: : .*)?\n {4}\S", text, flags=re.MULTILINE)
    return {name.strip(" *\\") for head in heads for name in head.split(",")}


def assert_documented(function, name):
    doc, signature = sections(function), inspect.signature(function, annotation_format=annotationlib.Format.STRING)
    assert doc["summary"], name
    assert described(doc.get("Parameters", "")) == set(signature.parameters) - {"self"}, name
    assert signature.return_annotation == "None" or {"Returns", "Yields"} & doc.keys(), name


def test_the_page_lists_every_public_name():
    assert not EXPORTED - LISTED
    assert all(name.startswith("theory.symbolic.") for name in LISTED - EXPORTED)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    thing, doc = PUBLIC[name], sections(PUBLIC[name])
    assert ">>>" in doc.get("Examples", "") or name not in LISTED
    if not inspect.isclass(thing):
        return assert_documented(thing, name)
    fields = (
        [x.name for x in dataclasses.fields(thing)]
        if dataclasses.is_dataclass(thing)
        else getattr(thing, "_fields", ())
    )
    assert described(doc.get("Parameters", "") + doc.get("Attributes", "")) >= set(fields)
    ours = [base for base in thing.__mro__ if base.__module__.split(".")[0] in PACKAGES]
    for member in {member for base in ours for member in vars(base) if member[0] != "_"} - set(fields):
        value = getattr(thing, member)
        if isinstance(value, property | cached_property):
            assert inspect.getdoc(value), member
        elif callable(value):
            assert_documented(value, member)
