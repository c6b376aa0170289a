"""The parsers give what each view shows, and an error for a view that shows too little."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paneproof import agents
from paneproof.agents.probed import NoLimits, UsageError
from paneproof.screen.escapes import strip
from scene.probes import KINDS, screen


def windows(kind, text):
    found = agents.usage(kind).read_usage(text).windows
    return {label: (each["remaining_pct"], each["resets"]) for label, each in found.items()}


def test_claude_gives_percent_used_and_may_wrap_a_reset_time():
    text = """
      Current session
      ██████▌            13% used
      Resets 6pm (Europe/Lisbon)

      Current week (all models) · Resets Oct 19 at
      9am (Europe/Lisbon)
      ████████████▊      41.5% used
    """
    assert windows("claude", text) == {
        "Current session": (87.0, "6pm (Europe/Lisbon)"),
        "Current week (all models)": (58.5, "Oct 19 at 9am (Europe/Lisbon)"),
    }
    assert agents.usage("claude").read_usage(text).headroom == 58.5


def test_codex_gives_percent_left_from_its_last_card():
    text = """
    │  Account:       old@example.org (Team)                         │
    │  Daily limit:   [░░░░░░░░░░] 1% left                           │
    │  Account:       dev@example.org (Team)                         │
    │  5h limit:      [███████░░░] 72% left (resets 15:10)           │
    │  Weekly limit:  [█████░░░░░] 54% left (resets 08:00 on 20 Oct) │
    │  Mini-Model limit:                                             │
    │  Weekly limit:  [███░░░░░░░] 30% left                          │
    """
    assert windows("codex", text) == {
        "5h limit": (72.0, "15:10"),
        "Weekly limit": (54.0, "08:00 on 20 Oct"),
        "Mini-Model Weekly limit": (30.0, None),
    }


@pytest.mark.parametrize(
    "name", ["0.167.2.usage", "0.167.2.usage-50", "0.167.2.usage-small", "0.177.4.usage"]
)
def test_the_real_codex_is_read_at_any_width(name):
    assert windows("codex", strip(screen(f"codex-{name}"))) == {
        "5h limit": (63.0, "15:12"),
        "Weekly limit": (38.0, "00:42 on 6 Jan"),
    }


def test_codexs_limits_are_not_read_when_the_first_may_have_scrolled_away():
    cut = strip(screen("codex-0.167.2.usage-small")).partition("63% left")[2].lstrip("\n")
    with pytest.raises(UsageError, match="too short"):
        agents.usage("codex").read_usage(cut)


def test_a_codex_heading_covers_its_own_two_windows_and_no_later_limit():
    text = """
    Alpha limit:
    5h limit:             99% left
    Weekly limit:         98% left
    5h limit:             63% left
    Spark limit:
    Weekly limit:         97% left
    Zed Weekly limit:     95% left
    Monthly limit:        70% left
    """
    assert {label: left for label, (left, _) in windows("codex", text).items()} == {
        "Alpha 5h limit": 99,
        "Alpha Weekly limit": 98,
        "5h limit": 63,
        "Spark Weekly limit": 97,
        "Zed Weekly limit": 95,
        "Monthly limit": 70,
    }


NARROW = """\
  Model:     GPT-6-Sol
  5h limit:
             63% left
             (resets 21:44)
  GPT-5.3-Codex-Long-Name Weekly
             limit:  5% left
             (resets 07:14
             on 6 Jan)"""


def test_a_codex_window_is_read_when_its_label_or_its_figure_wraps():
    assert windows("codex", NARROW) == {
        "5h limit": (63, "21:44"),
        "GPT-5.3-Codex-Long-Name Weekly limit": (5, "07:14 on 6 Jan"),
    }


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("      ↓", "too short to show the last"),
        ("\nWeekly limit: unavailable", "Weekly limit: unavailable"),
        ("\nWeekly limit:\nCredits: 5", "gives no figure"),
        ("\n5h limit: 99% left", "two limits"),
    ],
)
def test_a_codex_window_that_cannot_be_read_fails_the_reading(more, reason):
    with pytest.raises(UsageError, match=reason):
        windows("codex", NARROW + more)


@pytest.mark.parametrize(
    ("said", "is_final"),
    [
        ("data not available yet", True),
        ("not available for this account", True),
        ("refresh requested; run /status again shortly.", False),
    ],
)
def test_codex_is_quoted_when_it_has_no_limits_and_waited_for_while_it_asks(said, is_final):
    text = "Model:   gpt-6-sol\nLimits:  " + said.replace(" ", "\n         ", 1)
    assert agents.usage("codex").opens_limits(text)
    with pytest.raises(UsageError, match=f'"Limits: {said}"') as raised:
        windows("codex", text)
    assert isinstance(raised.value, NoLimits) is is_final


@pytest.mark.parametrize(
    ("kind", "text", "is_open"),
    [
        ("codex", "│  Monthly limit:  [███████░░░] 70% left │", True),
        ("codex", "› /status\n  information on rate limits and credits", False),
        ("grok", "chat │  Monthly limit (Free)  │\n     │  ███░░░  30%  │", True),
        ("grok", "Usage: 30%", True),
        ("grok", "│ ❯ /usage │\nUsage: grok [options]", False),
    ],
)
def test_a_view_opens_without_the_configs_marker(kind, text, is_open):
    assert agents.usage(kind).opens_limits(text) is is_open


GROK_DIALOG = """\
earlier chat te│  Weekly limit (Team Plan)   │   2:14 PM
xt shows here  │  ███░░░░░░░░░░░░░  18%      │
               │  Resets: October 21, 07:30  │
               │  Credits: $4.25             │
"""
GROK_INLINE = "Weekly limit: 18%\nNext reset: October 21, 07:30\nCredits: $4.25"


@pytest.mark.parametrize(("text", "plan"), [(GROK_DIALOG, "Team Plan"), (GROK_INLINE, None)])
def test_grok_is_read_in_both_forms(text, plan):
    usage = agents.usage("grok").read_usage(text)
    assert windows("grok", text) == {"Weekly limit": (82.0, "October 21, 07:30")}
    assert (usage.credits, usage.plan) == (4.25, plan)


@pytest.mark.parametrize("label", ["Monthly limit", "Usage"])
@pytest.mark.parametrize("text", [GROK_DIALOG, GROK_INLINE])
def test_grok_names_its_limit_by_the_plan(text, label):
    text = text.replace("Weekly limit", label)
    assert agents.usage("grok").opens_limits(text)
    assert windows("grok", text) == {label: (82.0, "October 21, 07:30")}


@pytest.mark.parametrize(
    "unread", ["Monthly limit: loading", "Usage: n/a", "Usage (Free)\nloading"]
)
def test_a_grok_window_that_cannot_be_read_fails_the_reading(unread):
    with pytest.raises(UsageError, match="no figure"):
        windows("grok", f"{GROK_INLINE}\n{unread}")


def test_a_grok_tab_called_usage_is_no_window():
    assert list(windows("grok", f"Usage\n{GROK_INLINE}")) == ["Weekly limit"]


def test_groks_last_reading_replaces_the_one_before():
    text = f"{GROK_DIALOG}Weekly limit: 20%\nCredits: $-1.50"
    assert windows("grok", text) == {"Weekly limit": (80.0, None)}
    assert agents.usage("grok").read_usage(text)[1:] == (-1.5, None)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("claude", "Current session\n101% used"),
        ("claude", "Current session\n-1% used"),
        ("claude", strip(screen("claude.usage"))),
        ("codex", "\nWeekly limit: 140% left"),
        ("codex", "\nWeekly limit: data not available yet"),
        ("grok", "Weekly limit\nloading\n18%"),
    ],
    ids=["over", "under", "api-key", "codex-over", "no-figure", "apart"],
)
def test_a_view_with_no_true_percentage_is_an_error(kind, text):
    with pytest.raises(UsageError):
        agents.usage(kind).read_usage(text)


ROWS = ["Current session", "Current week (x) · Resets 1 at", "4pm", "(UTC)", "Resets ", "█", "│"]
ROWS += ["Weekly limit", " limit:", ": ", "Account: a", "[░]", "% used", "% left", "%", "(resets "]
ROWS += ["7", "9" * 400, ".5", "-", "\n", "\n7% used", "\nWeekly limit: 7% left", "Credits: $"]


@settings(max_examples=400)
@given(st.sampled_from(KINDS), st.lists(st.sampled_from(ROWS), max_size=20).map("".join))
def test_any_text_gives_true_percentages_or_the_parsers_own_error(kind, text):
    try:
        usage = agents.usage(kind).read_usage(text)
    except UsageError:
        return
    for window in usage.windows.values():
        assert 0 <= usage.headroom <= window["remaining_pct"] <= 100
        assert window["used_pct"] + window["remaining_pct"] == pytest.approx(100)
