"""Methods and designs from their settings."""

import re
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from simstudy.config import catalogue
from simstudy.methods.method import Method
from simstudy.plugins.generators import FunctionDesign, ProgramDesign
from simstudy.plugins.methods import FunctionMethod, ProgramMethod
from simstudy.settings import InputError, Settings, checked, suggestion
from simstudy.simulate.designs.design import Design

Options = Mapping[str, Any]
About = dict[str, dict[str, Any]]


def build_methods(
    labels: Any, options: Any, context: Any = None, shared: Options | None = None
) -> tuple[dict[str, Method], About]:
    """The methods of the key `methods`, with the options of the key `method` over the `shared` ones."""
    labels, options = re.split(r"\s*,\s*", labels) if isinstance(labels, str) else labels, options or {}
    if not isinstance(labels, list) or not labels or not all(isinstance(label, str) for label in labels):
        raise InputError("methods: give a list of names, such as methods=[mulm,srrr]")
    if not isinstance(options, dict) or not all(isinstance(own, dict) for own in options.values()):
        raise InputError("method: holds options, as in method.mulm.permutations=999; choose methods with methods=[a,b]")
    if len(set(labels)) < len(labels):
        raise InputError("methods: a name is listed twice")
    built = {}
    for label in dict.fromkeys([*labels, *options]):  # the options of an unlisted method are checked too
        merged = _merged(label, options, "methods" if label in labels else "method")
        about = {"about": str(merged.pop("about", "A user's method")), "cite": merged.pop("cite", [])}
        kind = ProgramMethod if "command" in merged else FunctionMethod
        if re.fullmatch(r"[\w.]+:\w+", target := str(merged.get("target"))) and ".py:" not in target:
            kind = _imported(merged.pop("target"), Method, f"method.{label}.target")
        built[label] = checked(kind, {**(shared or {}), **merged}, f"method.{label}", context), about
    return {label: built[label][0] for label in labels}, {label: built[label][1] for label in labels}


def _merged(label: str, options: Options, key: str, seen: tuple[str, ...] = ()) -> dict[str, Any]:
    """A label's options over those of its `base`, which is a bundled method or another label."""
    own, bundled = dict(options.get(label, {})), catalogue.methods()
    base = str(own.pop("base", label))
    if "target" in own or "command" in own:
        return own
    if base in bundled:  # as bundled, so that changing one label never changes another
        return {**bundled[base], **own}
    if base != label and base in options and base not in seen:
        return {**_merged(base, options, key, (*seen, label)), **own}
    known = [*bundled, *(name for name in options if name != base)]
    raise InputError(f"{key}: no method is named {base}{suggestion(base, known)}")


def build_design(values: Options, context: Any = None) -> Design:
    """The design that the key `generator` names, with all the other `values`."""
    generator = values.get("generator")
    if isinstance(generator, list):
        return checked(ProgramDesign, values, context=context)
    if ".py:" in str(generator):
        return checked(FunctionDesign, values, context=context)
    rest = {key: value for key, value in values.items() if key != "generator"}
    design: Design = checked(_imported(generator, Design, "generator"), rest, context=context)
    return design


def _imported(name: Any, kind: type[Settings], key: str) -> Any:
    try:
        found = resolve_name(str(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{key}: cannot import {name} ({error}); name a function as file.py:function") from error
    if not (isinstance(found, type) and issubclass(found, kind)):
        raise InputError(f"{key}: {name} is not a subclass of {kind.__name__}; name a function as file.py:function")
    return found
