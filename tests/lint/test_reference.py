"""`explain`, `schema`, the rules page and the pre-commit hook."""

import json
import re
from pathlib import Path

import pytest

from paneproof.core.rules import RULES
from paneproof.host import schema
from scene import run

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.parametrize("word", ["PP613", "pp613", "composer-occupied"])
def test_explain_prints_one_rule(word):
    shown, rule = " ".join(run("explain", word).stdout.split()), RULES["PP613"]
    assert shown == f"PP613 {rule.name} {rule.why} help: {rule.help}"


def test_explain_lists_every_rule():
    assert re.findall(r"PP\d+", run("explain").stdout) == sorted(RULES)
    assert [rule["code"] for rule in run("--format", "json", "explain").result] == sorted(RULES)


@pytest.mark.parametrize("words", [("explain", "PP999"), ("schema", "../record")])
def test_an_unknown_name_is_bad_usage(words):
    done = run(*words)
    assert (done.status, done.stdout) == (2, "")
    assert words[1] in done.stderr


def test_the_rules_page_is_current():
    page = (REPOSITORY / "docs/rules.md").read_text()
    fresh = run("explain", "--format", "markdown").stdout
    assert page == fresh, "Run: paneproof explain --format markdown > docs/rules.md"


def test_schema_prints_each_schema_that_it_lists():
    listed = [line.split()[0] for line in run("schema").stdout.splitlines()]
    assert listed == schema.names()
    for name in listed:
        assert run("schema", name).result == json.loads(schema.text(name))


def test_the_hook_passes_lint_only_files_that_it_knows(copy):
    hook = dict(re.findall(r"(\w+): (.*)", (REPOSITORY / ".pre-commit-hooks.yaml").read_text()))
    case = copy()
    chosen = [name for name in case.files if re.search(hook["files"], name)]
    assert hook["entry"] == "paneproof lint --only-known"
    assert len(chosen) == 6
    assert case.report("--only-known", *chosen) == case.report(*chosen)
    assert case.codes(*chosen) == []


@pytest.mark.parametrize("name", ["state.json", "record.json", "origin.json", "pane.txt"])
@pytest.mark.parametrize("content", ['{"theme": "dark"}', "[]", "{ // a comment", ""])
def test_the_hook_skips_another_programs_file_of_the_same_name(copy, name, content):
    case = copy("snapshot/text-typed")
    (case.folder / "app").mkdir()
    (case.folder / "app" / name).write_text(content)
    assert case.codes("--only-known", f"app/{name}") == []
    assert case.codes("--only-known", f"app/{name}", "record.json") == ["PP308"]


@pytest.mark.parametrize("name", ["state.json", "record.json"])
def test_the_hook_still_refuses_damaged_or_missing_evidence(copy, name):
    case = copy()
    (case.folder / name).write_bytes(case.files[name][:-5])
    assert case.codes("--only-known", name) == ["PP104"]
    (case.folder / name).unlink()
    assert case.codes("--only-known", name) == ["PP101"]


def test_a_dispatchs_way_out_is_apart_from_the_rules_own():
    rule = run("explain", "PP308", "--format=json").result
    assert "dispatch" not in rule["help"]
    assert rule["dispatch_help"].endswith("`paneproof dismiss DISPATCH --close`.")
    assert " ".join(run("explain", "PP308").stdout.split()).endswith(rule["dispatch_help"])
