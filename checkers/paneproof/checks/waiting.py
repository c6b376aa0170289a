"""Checkers of commands that a shell will run later, as in `claude; make deploy`.

No process shows what an interactive shell will run next. Only the lines that were typed do, for
as long as they are in the scrollback. A line that cannot be shown to have ended counts as waiting.
"""

import re
from bisect import bisect_right
from collections import Counter
from math import ceil

from paneproof import agents
from paneproof.checks.occupant import agent_in, chain
from paneproof.core import rules
from paneproof.core.model import Look, Role, Screen
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.screen.escapes import without_escapes
from paneproof.screen.flat import width
from paneproof.screen.launch_line import RIGHT_PROMPT_GAP, Mention, find_mentions

_Prompt = tuple[str, str]

_SEPARATOR = r"(?:;|&&|\|\|)"
_QUOTED = r"""'[^']*'|"[^"]*\""""
# The rest of one command. Quotes and a backslash can join several rows, and `exit` is no work.
_ARGUMENTS = re.compile(
    rf"""(?:{_QUOTED}|\\[\s\S]|[^\n;&|'"\\]+|['"]|[&|](?![&|])|{_SEPARATOR} *(?:exit|fi)\b)"""
    rf"{{0,200}}+.*?(?={_SEPARATOR}|\n|\Z)"
)
_REST_OF_THE_LINE = re.compile(r"(?:; *|(?:&&|\|\|)\s*(?:[a-z ]*> )?)([^\s;].*)")
# A further line of a paste. A program's own words start with a capital, a sign or `name:`.
_PASTED_LINE = re.compile(
    r"(?m);? *\n *(?!npm (?:warn|WARN|notice|error|ERR))((?:\w+=\S* +)*[a-z./~][\w./-]*+(?: .*)?)$"
)
# It runs nothing. The line that `restore` types starts with one.
_EMPTY_BLOCK = re.compile(r"\{ :; \}; |\bbegin; end; ")
_SILENT_COMMAND = re.compile(r"\b(cd|export|source) [^;&|]*(;|&&)")
# A row's first word or sign, and the first sign that can end a prompt, such as `$` or an arrow.
_PROMPT = re.compile(r"(?=( *(?:\w+|\S))).{0,300}?([$#>]|(?<!\d)%|[^\w\s!-~])(?= )")

# What can stand before or after a program's name where that does not launch it.
_TAKES_A_NAME = re.compile(
    r"(?<![^\s;&|(])(cd|ls|cat|echo|which|type|command -v|man|chsh|p?grep|i|install|add|upgrade"
    r"|ssh \S+|(docker|podman|kubectl) (run|exec)) [ -~]*$"
)
_FOLDER = re.compile(r"(?<!bin)(?<!local)(?<!\.)/$")
_REST_OF_A_PROMPT = re.compile(r" +(git:|on |[$%❯(])")
_ENDS_BY_ITSELF = re.compile(r" +(--version|--help|-[vVh]\b|update\b|log(in|out)\b)")
_RUNS_A_SCRIPT = re.compile(r"""( +-[a-z]+)*( +-[a-z]*c| +\S+\.\w*sh)\b| +[A-Za-z./~'"$]""")
# A delay, a time of day, or seconds since 1970. A smaller number is past, so that ran at once.
_SCHEDULED_TIME = re.compile(r"( +-[o-])* +(\+\d|\d+:\d|\d{10})")


@proves("No command is seen to wait for the exit of an agent or a nested shell", since=3)
def nothing_follows_the_occupant(look: Look) -> Answer:
    shells = [each.name for each in chain(look) if each.command.role is Role.SHELL]
    for name, depth in Counter(shells[1:]).items():
        if waits_behind_shell(_history(look), name, depth):
            return Refusal(rules.COMMAND_WAITS, "An outer shell has more to run after this one.")
    if any(each.command.role is Role.SLEEPER for each in chain(look)):
        return Proved()  # A woken agent runs under the line that we typed, which has nothing more.
    if shells and (process := agent_in(look)) and isinstance(screen := look.screen, Screen):
        kind, columns = process.command.agent or "", screen.cursor.width if screen.cursor else None
        texts = _texts_above(screen, look.pane.rows, kind)
        if any(waiting_command(above, kind, columns) for above in texts):
            return Refusal(rules.COMMAND_WAITS, "Its shell has more to run after the agent.")
    return Proved()


@proves("No command is seen to be scheduled in zsh", since=3)
def nothing_is_scheduled(look: Look) -> Answer:
    text = _history(look) if any(each.name == "zsh" for each in chain(look)) else ""
    if any(_SCHEDULED_TIME.match(each.after) for each in _launches(text, "sched")):
        refusal = Refusal(rules.COMMAND_WAITS, "zsh was given a command with `sched`.")
        return refusal.with_help(f"Once `sched` lists nothing, {rules.CLEAR_THE_PANE}")
    return Proved()


def waiting_command(above: str, kind: str, columns: int | None = None) -> str | None:
    """The command that waits behind an agent, such as `make deploy` in `claude && make deploy`.

    `above` is what the shell showed up to the agent's start, without styles. `columns` is the
    width of the pane, if that is known.
    """
    text = _since_the_last_exit(_EMPTY_BLOCK.sub("", _joined(above, columns)), kind)
    launches, read_to = _running(text, _launches(text, kind)), -1
    for launch in launches:
        if launch.end <= read_to:
            continue  # It is an argument of the launch before it.
        end = _end_of_command(text, launch.end)
        read_to = min(end, launch.end + len(launch.after))
        # After another command on the same line, the next row may as well be that one's output.
        pasted = None if _follows_output(launch) else _PASTED_LINE.match(text, end)
        if rest := _REST_OF_THE_LINE.match(text, end) or pasted:
            return rest[1].partition(RIGHT_PROMPT_GAP)[0].strip()
    # An alias may have started it, and then any command of the last line may be that one.
    last = text.rpartition("\n")[2]
    if launches and (launches[-1].end > len(text) - len(last) or not _prompt_of(last)):
        return None
    rest = _REST_OF_THE_LINE.match(last, _end_of_command(last, 0))
    return rest[1].partition(RIGHT_PROMPT_GAP)[0].strip() if rest else None


def waiting_command_after_exit(text: str, kind: str, columns: int | None = None) -> str | None:
    """The same, from the screen on which the agent has exited and the shell shows a new prompt."""
    *rows, prompt = text.rstrip().split("\n")
    if same := _prompt_of(f"{prompt} "):
        typed = max((i for i, row in enumerate(rows) if _prompt_of(row) == same), default=0)
        # A tall prompt's upper row stands above the line that was typed too.
        if 0 < typed < len(rows) - 1 and rows[typed - 1].split()[:1] == rows[-1].split()[:1]:
            rows.pop()
    return waiting_command("\n".join(rows), kind, columns)


def waits_behind_shell(text: str, name: str, depth: int) -> bool:
    """Whether a command follows the launch of one of `depth` nested shells of this name."""
    shells = [each for each in _launches(text, name) if not _RUNS_A_SCRIPT.match(each.after)]
    # bash prints `exit` as it ends. If all that run now were launched since, no earlier one runs.
    last_exit = text.rfind("\nexit\n") if name == "bash" else -1
    if sum(each.start > last_exit and bool(_prompt_of(each.before)) for each in shells) < depth:
        last_exit = -1
    return any(
        _REST_OF_THE_LINE.match(each.after, _end_of_command(each.after, 0))
        for each in [*shells, *_launches(text, "$SHELL"), *_launches(text, "nix-shell")]
        if each.start > last_exit and not re.search(r"(?<!\|)\| $", each.before)
    )


def _launches(text: str, program: str) -> list[Mention]:
    """The mentions of a program, but for those in a prompt, in quotes or in an argument."""
    return [each for each in find_mentions(text, program) if _may_launch(each)]


def _may_launch(mention: Mention) -> bool:
    before, after = re.sub(_QUOTED, "", mention.before), mention.after
    is_quoted = any(quote in before and quote in after for quote in "'\"")
    is_argument = _TAKES_A_NAME.search(re.split(r"[;&|]|[$#%>] ", before)[-1])
    is_folder = _FOLDER.search(before) and not re.match(rf" +-[-a-z]| *{_SEPARATOR}", after)
    is_named = is_quoted or is_argument or is_folder or _REST_OF_A_PROMPT.match(after)
    return not (is_named or _ENDS_BY_ITSELF.match(after))


def _running(text: str, launches: list[Mention]) -> list[Mention]:
    """The launches that are not shown to have ended. A later prompt shows that.

    Output can look like a prompt. So where another command of its line may have printed some,
    a launch has ended only if the very last row is a new launch at the same prompt.
    """
    if not launches:
        return []
    starts = [0, *(each.end() for each in re.finditer("\n", text))]
    own_prompts = list(map(_prompt_of, text.split("\n")))
    last_start = dict(zip(own_prompts, starts, strict=True))  # of the last row with each prompt
    # A row with no prompt is a pasted line or output, so it belongs to the prompt above it.
    prompts: list[_Prompt | None] = []
    for own in own_prompts:
        prompts.append(own or (prompts[-1] if prompts else None))
    # npm shows the command of a script after a lone `>`.
    prompted = [each for each in launches if _prompt_of(each.before) not in (None, (">", ">"))]
    latest = prompted[-1].start - len(prompted[-1].before) if prompted else -1

    def has_ended(launch: Mention) -> bool:
        prompt = prompts[bisect_right(starts, launch.start) - 1]
        if _follows_output(launch):
            return launch.start < starts[-1] <= latest and prompt in (None, prompts[-1])
        return launch.start < max(latest, last_start[prompt] if prompt else -1)

    return [each for each in launches if not has_ended(each)]


def _since_the_last_exit(text: str, kind: str) -> str:
    """What an agent prints as it exits ends all before it, unless no prompt has come since."""
    farewell = agents.prover(kind).composer.farewell
    parts = re.split(farewell, text) if farewell else [text]
    since = parts.pop()
    while parts and not (_launches(since, kind) or _prompt_of(since.rpartition("\n")[2])):
        since = (parts.pop() + since).rstrip()
    return since


def _prompt_of(row: str) -> _Prompt | None:
    """What stays the same from one prompt to the next, if the row may start with one."""
    found = _PROMPT.match(row)
    return (re.sub(r"\d+", "0", found[1]), found[2]) if found else None


def _follows_output(launch: Mention) -> bool:
    """Whether a command that may print something comes before the launch, on its line."""
    before = _SILENT_COMMAND.sub("", launch.before)
    return _end_of_command(before, 0) < len(before)


def _end_of_command(text: str, start: int) -> int:
    arguments = _ARGUMENTS.match(text, start)
    assert arguments
    return arguments.end()


def _joined(text: str, columns: int | None) -> str:
    """zsh breaks a long line itself, so the terminal does not know that its rows are one line."""
    rows = text.split("\n")
    return "".join(row if width(row) == columns else f"{row}\n" for row in rows).rstrip()


def _history(look: Look) -> str:
    """All that the pane has shown. Only the look that is archived has the older rows."""
    if not isinstance(screen := look.screen, Screen):
        return ""
    text = without_escapes(f"{screen.older}{screen.text}\n{screen.covered}")
    return _joined(text, screen.cursor.width if screen.cursor else None)


def _texts_above(screen: Screen, rows: int, kind: str) -> list[str]:
    """What the shell showed when it started the agent, in each way that this can be read."""
    text = without_escapes(screen.older + screen.text)
    if screen.covered:  # The pane's rows are the agent's, but the scrollback is still the shell's.
        lines = text.removesuffix("\n").split("\n")
        while lines and rows > 0:
            length = max(width(lines.pop()), 1)
            rows -= ceil(length / screen.cursor.width) if screen.cursor else 1
        return ["\n".join([*lines, without_escapes(screen.covered)])]
    # Below its banner, every row is the agent's own.
    composer = agents.prover(kind).composer
    banners = re.finditer(composer.banner, text) if composer.banner else ()
    if not (ends := [text.rfind("\n", 0, each.start()) + 1 for each in banners]):
        return []
    latest = _without_frame(text[: ends[-1]])
    if _launches(latest.rpartition("\n")[2], kind):
        return [latest]
    # With no launch just above it, the last banner may be an earlier one that was drawn again.
    since = len(latest) - len(_since_the_last_exit(latest, kind))
    return [latest, _without_frame(text[: next(end for end in ends if end >= since)])]


def _without_frame(text: str) -> str:
    """A banner can have a frame or a picture above its first words."""
    rows = text.split("\n")
    while rows and not any(map(str.isalnum, rows[-1])):
        rows.pop()
    return "\n".join(rows)
