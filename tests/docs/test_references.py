"""Each link, command, option, rule and Python name that a page mentions exists."""

import re

import pytest

import paneproof
from paneproof.core.rules import RULES
from scene import run
from scene.pages import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("skills/**/*.md")]
PAGES.append(ROOT / "fixtures/README.md")
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda p: str(p.relative_to(ROOT)))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_relative_links_and_anchors_resolve(page):
    links = re.findall(r"\]\((?!https://)(.*?)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


@each_page
def test_rules_and_quoted_commands_exist(page):
    assert set(re.findall(r"PP\d{3}", page.read_text())) <= set(RULES)
    for command, rest in re.findall(r"`paneproof ([a-z][a-z-]*)([^`]*)`", prose(page)):
        done = run(command, "--help")
        assert done.status == 0, command
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(done.stdout.split()), command


def test_the_reference_has_every_command_and_python_name():
    commands = re.findall(r"(?m)^  ([a-z][a-z-]+)  ", run("--help").stdout)
    named = re.findall(r"[`(=]([\w-]+)", prose(ROOT / "docs/commands.md"))
    assert "sweep" in commands
    assert {*commands, *paneproof.__all__} - set(named) == set()
