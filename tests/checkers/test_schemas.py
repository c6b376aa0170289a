"""The schemas are valid, agree with each other, and mean the same to both validators."""

import json
from collections import Counter
from pathlib import Path

import jsonschema_rs
import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

import corpus
from paneproof.host import schema

SCHEMAS = {name: json.loads(schema.text(name)) for name in schema.names()}
FILES = {
    path.name: json.loads(path.read_text())
    for path in (Path(__file__).parents[2] / "schemas").iterdir()
}
FOLDER = Registry().with_resources((k, Resource.from_contents(v)) for k, v in FILES.items())
SAMPLES = {
    "record": ("origin/archived", "record.json"),
    "process-info": ("origin/codex-alone", "origin.json"),
    "state": ("receipts/launch", "state.json"),
    "supervision": ("receipts/bootstrap", "state.json.supervision.json"),
    "bootstrap": ("receipts/bootstrap", "state.json.bootstrap.json"),
    "probes": ("receipts/probe", "state.json.probes.json"),
    "config": ("probe/valid", "config.json"),
}


def patterns(node):
    """Each schema, at any depth, that has a pattern."""
    if isinstance(node, dict) and '"pattern"' in json.dumps([node.get("not"), list(node)]):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from patterns(child)


def changed(node):
    """Each copy of a document with one value changed or taken out."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield {other: node[other] for other in node if other != key}
            yield from (node | {key: each} for each in changed(value))
    elif isinstance(node, list) and node:
        yield from ([each] for each in changed(node[0]))
    elif isinstance(node, str):
        yield f"{node}\n"
    else:
        yield float(node) if isinstance(node, int) else ""


def expanded(node, resolver):
    """A schema with each reference replaced by its target, as the standard resolves it."""
    if isinstance(node, list):
        return [expanded(child, resolver) for child in node]
    if not isinstance(node, dict):
        return node
    result = {key: expanded(child, resolver) for key, child in node.items() if key != "$defs"}
    if "$ref" in node:
        target = resolver.lookup(node["$ref"])
        result["$ref"] = expanded(target.contents, target.resolver)
    return result


@pytest.mark.parametrize("name", [*SCHEMAS, *sorted(FILES)])
def test_each_schema_is_valid(name):
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    assert [error.message for error in meta.iter_errors((SCHEMAS | FILES)[name])] == []


def test_no_definition_is_written_twice():
    names = Counter(name for document in FILES.values() for name in document.get("$defs", {}))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_file_but_the_shared_definitions_is_listed():
    assert {f"{name}.schema.json" for name in SCHEMAS} == set(FILES) - {"common.schema.json"}


def test_every_shared_definition_is_used():
    used = {name for document in SCHEMAS.values() for name in document.get("$defs", {})}
    assert set(FILES["common.schema.json"]["$defs"]) <= used


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_printed_schema_stands_alone_and_says_what_its_file_does(name):
    alone = Registry().resolver_with_root(Resource.from_contents(SCHEMAS[name]))
    file = f"{name}.schema.json"
    assert expanded(SCHEMAS[name], alone) == expanded(FILES[file], FOLDER.resolver(file))


@pytest.mark.parametrize("name", SAMPLES)
def test_both_validators_give_one_verdict(name):
    case, path = SAMPLES[name]
    sample, slow = json.loads(corpus.load(case)[1][path]), Draft202012Validator(SCHEMAS[name])
    verdicts = [(schema.is_valid(name, each), slow.is_valid(each)) for each in changed(sample)]
    assert schema.is_valid(name, sample)
    assert set(verdicts) - {(True, True)} == {(False, False)}


def test_every_pattern_means_the_same_to_both_at_the_edges():
    seeds = ["", "a", "/a", "PP101", "0" * 16, "0" * 64, "0" * 16 + ".json", "2027-01-02T09:30:00Z"]
    edges = ["", "\n", "\r", " ", "\0", "\x1c", "\x85", "\xa0", "\u2028", "\ufeff", "٣"]
    texts = [text for seed in seeds for edge in edges for text in (seed + edge, edge + seed)]
    found = {json.dumps(node) for each in SCHEMAS.values() for node in patterns(each)}
    assert len(found) > 5
    for node in map(json.loads, sorted(found)):
        fast, slow = jsonschema_rs.Draft202012Validator(node), Draft202012Validator(node)
        assert [text for text in texts if fast.is_valid(text) != slow.is_valid(text)] == [], node
