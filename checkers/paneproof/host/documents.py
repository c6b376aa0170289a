"""Turns a file into a JSON document that fits its schema, or says where it does not."""

import json
import math
from collections import Counter
from typing import Any

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import File, Json, sha256
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal
from paneproof.host import schema

MAX_DEPTH = 64


class _RepeatedKey(Exception):
    pass


def load(kind: str, file: File) -> Json:
    return validated(kind, parse(file), file.path)


def validated(kind: str, document: Any, path: str) -> Json:
    if refusals := schema.mismatches(kind, document, path):
        raise Refused(refusals)
    checked: Json = document
    return checked


def altered(file: File, digest: str) -> Refusal | None:
    """Refuse a file that is written only once, unless its SHA-256 still starts with `digest`."""
    if sha256(file.content).startswith(digest):
        return None
    message = f"{file.path} no longer has the digest that it was saved with."
    return Refusal(rules.ARCHIVE_ALTERED, message, Place(file.path))


def parse(file: File) -> Any:
    place = Place(file.path)
    try:
        return _strictly(file.content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        rule, cause = rules.NOT_UTF8, f"is not UTF-8 text (byte {error.start})"
    except UnicodeEncodeError:
        rule, cause = rules.INVALID_JSON, "holds half of a surrogate pair"
    except json.JSONDecodeError as error:
        rule, place = rules.INVALID_JSON, Place(file.path, error.lineno, error.colno)
        cause = f"is not JSON: {error.msg} (line {error.lineno}, column {error.colno})"
    except ValueError:
        rule, cause = rules.INVALID_JSON, "holds NaN, Infinity or a number out of range"
    except _RepeatedKey as error:
        rule, cause = rules.REPEATED_KEY, f"repeats the key {quoted(error)}"
    except RecursionError:
        rule, cause = rules.NESTED_TOO_DEEP, f"is nested more than {MAX_DEPTH} levels deep"
    except MemoryError:
        rule, cause = rules.FILE_TOO_LARGE, "does not fit in memory"
    raise Refused([Refusal(rule, f"{file.path} {cause}.", place)])


def _strictly(text: str) -> Any:
    document = json.loads(
        text, object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite
    )
    if _is_too_deep(document):
        raise RecursionError
    if "\\ud" in text or "\\uD" in text:
        json.dumps(document, ensure_ascii=False).encode()
    return document


def _object(pairs: list[tuple[str, Any]]) -> Json:
    made = dict(pairs)
    if len(made) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return made


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(literal)
    return number


def _is_too_deep(document: Any) -> bool:
    level: list[Any] = [[document]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)
