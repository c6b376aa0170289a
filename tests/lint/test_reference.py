"""`explain`, `schema`, the rules page and the pre-commit hook."""

import json
import re
from pathlib import Path

import pytest

from paneproof import schema
from paneproof.core.rules import RULES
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
    assert hook["entry"] == "paneproof lint"
    assert len(chosen) == 6
    assert case.codes(*chosen) == []
