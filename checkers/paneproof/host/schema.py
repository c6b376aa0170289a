"""The JSON Schemas. A fast validator says whether a document fits; a slower one says why not."""

import json
import os
import re
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from paneproof.core import rules
from paneproof.core.model import Json
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal

if TYPE_CHECKING:
    from jsonschema import ValidationError

_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "schemas")
_SUFFIX = ".schema.json"
_COMMON = "common"
_REFERENCE = re.compile(r'"#/\$defs/(\w+)')
_MAX_ERRORS = 20
_TYPES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean"}


def names() -> list[str]:
    return sorted({name.removesuffix(_SUFFIX) for name in os.listdir(_FOLDER)} - {_COMMON})


def text(name: str) -> str:
    """The schema as one JSON document that refers to no other file."""
    return json.dumps(_bundled(name), indent=2) + "\n"


def _read(name: str) -> str:
    with open(os.path.join(_FOLDER, name + _SUFFIX), encoding="utf-8") as file:
        return file.read()


@cache
def _shared() -> Any:
    return json.loads(_read(_COMMON))["$defs"]


def _bundled(name: str) -> Any:
    """The schema, with the shared definitions that it uses copied into its own `$defs`."""
    source = _read(name).replace(f'"{_COMMON}{_SUFFIX}#', '"#')
    document, wanted = json.loads(source), _REFERENCE.findall(source)
    while wanted:
        key, definitions = wanted.pop(0), document.setdefault("$defs", {})
        if key not in definitions:
            definitions[key] = _shared()[key]
            wanted += _REFERENCE.findall(json.dumps(definitions[key]))
    return document


@cache
def _validator(name: str) -> Any:
    import jsonschema_rs  # A command that finds no file to read need not load it.

    return jsonschema_rs.Draft202012Validator(_bundled(name))


def is_valid(name: str, document: object) -> bool:
    """Raises ValueError for a string that is not Unicode, such as half a surrogate pair."""
    return bool(_validator(name).is_valid(document))


def mismatches(name: str, document: object, path: str) -> list[Refusal]:
    """Every way in which `document` departs from the schema, up to a screenful."""
    if is_valid(name, document):
        return []
    from jsonschema import Draft202012Validator

    errors = Draft202012Validator(_bundled(name)).iter_errors(document)
    found = list(dict.fromkeys(_refusal(error, path) for error in islice(errors, _MAX_ERRORS)))
    # A newer format has another shape, so its version is the only thing worth saying.
    newer = [refusal for refusal in found if refusal.rule is rules.NEWER_VERSION]
    return newer[:1] or found or [Refusal(rules.SCHEMA_MISMATCH, f"{path} is not a {name} file.")]


def _refusal(error: "ValidationError", path: str) -> Refusal:
    steps = [str(step).replace("~", "~0").replace("/", "~1") for step in error.absolute_path]
    pointer = "".join(f"/{step}" for step in steps)
    place = Place(path, pointer=pointer)
    if steps[-1:] == ["schema_version"] and error.validator == "maximum":
        message = (
            f"{path}: {pointer} is {error.instance}; the newest known is {error.validator_value}."
        )
        return Refusal(rules.NEWER_VERSION, message, place)
    return Refusal(
        rules.SCHEMA_MISMATCH, f"{path}: {pointer or 'the file'} {_cause(error)}.", place
    )


def _cause(error: "ValidationError") -> str:
    """The library's own messages print the whole value, which may be huge or secret."""
    value: Any = error.instance
    wanted: Any = error.validator_value
    schema: Json = error.schema if isinstance(error.schema, dict) else {}
    match error.validator:
        case "required":
            return "lacks " + ", ".join(quoted(key) for key in wanted if key not in value)
        case "additionalProperties":
            extra = [quoted(key, 40) for key in value if key not in schema.get("properties", {})]
            return f"may not have {', '.join(extra[:5])}"
        case "type":
            found = "null" if value is None else _TYPES.get(type(value), "a number")
            kinds = wanted if isinstance(wanted, str) else " or ".join(wanted)
            return f"must be of type {kinds}, not {found}"
        case "enum" | "const":
            allowed = wanted if error.validator == "enum" else [wanted]
            return "must be " + " or ".join(map(json.dumps, allowed))
    if "title" in schema:
        return f"must be {schema['title']}"
    return f"breaks the rule {error.validator}: {json.dumps(wanted)[:120]}"
