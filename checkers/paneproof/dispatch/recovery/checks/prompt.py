"""Checkers of the draft: it is the dispatched prompt, whole, and nothing more.

The wording belongs to the dispatcher. So it is read back from the draft, and the recorded hash
says whether it was read right.
"""

import hashlib
import re
from itertools import islice

from paneproof.agents.codex.failure import Failure
from paneproof.core import rules
from paneproof.core.model import File, Unknown, sha256
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.dispatch.recovery.case import Case
from paneproof.dispatch.recovery.checks.snapshot import failure_in
from paneproof.dispatch.recovery.readings import readings
from paneproof.screen.flat import flat, shared_length

OUR_ENDING = "Copy these three values into your report."
_FOREMAN_ENDING_SHA256 = "a1a706e1267b4c5fd8c0d8f1d9c97b7a76e05b5ca463476053d4796d09c733ec"
_MAX_READINGS = 20_000
_MAX_HASHED_BYTES = 256 << 20
_MAX_DRAFT = 200_000  # characters; a real prompt has about 500
_FROZEN_NAME = r"/\.dispatched/[^/]*\.([0-9a-f]{16})(?:\.[^/.]*)?\Z"


def prompt_hash(text: str, common: bytes, brief: bytes) -> str:
    """The SHA-256 of the three parts, each after its length, as the foreman computes it."""
    hashed = hashlib.sha256()
    for part in (text.encode(), common, brief):
        hashed.update(len(part).to_bytes(8, "big"))
        hashed.update(part)
    return hashed.hexdigest()


@proves("The frozen COMMON and brief are intact")
def frozen_files_are_intact(case: Case) -> Answer:
    facts = {}
    for key, path, file in (
        ("common", case.dispatch.common, case.common),
        ("brief", case.dispatch.brief, case.brief),
    ):
        if not path:
            return None
        if not isinstance(file, File):
            cause = file.reason if isinstance(file, Unknown) else f"There is no file at {path}."
            return Refusal(rules.FROZEN_FILE_UNREADABLE, cause, Place(path))
        if _was_edited(file):
            message = f"{path} no longer has the digest in its name."
            return Refusal(rules.FROZEN_FILE_CHANGED, message, Place(path))
        facts[f"{key}_sha256"] = sha256(file.content)
    return Proved(**facts)


def _was_edited(file: File) -> bool:
    """The name only tells which file changed. The prompt hash covers both in any case."""
    named = re.search(_FROZEN_NAME, file.path)
    return named is not None and not sha256(file.content).startswith(named[1])


@proves("The draft, with COMMON and the brief, has the recorded prompt hash")
def draft_has_recorded_hash(case: Case) -> Answer:
    failure, recorded = _failure(case), case.dispatch.prompt_hash
    common, brief = case.common, case.brief
    if not (failure and recorded and isinstance(common, File) and isinstance(brief, File)):
        return None
    if _was_edited(common) or _was_edited(brief):
        return None
    draft, paths = failure.hashed_text, (common.path, brief.path)
    if len(draft) > _MAX_DRAFT:
        return _differs(case, failure, f"The draft is longer than {_MAX_DRAFT} characters.")
    for path in paths:
        if flat(path) not in flat(draft):
            index = _parting(flat(draft), flat(path), paths)
            return _differs(case, failure, f"The draft does not name {path}.", index)
    # A reading costs about as much for each row as for 64 bytes hashed.
    cost = len(draft) + 64 * draft.count("\n") + len(common.content) + len(brief.content)
    for text in islice(readings(draft, paths), min(_MAX_READINGS, 8 + _MAX_HASHED_BYTES // cost)):
        if prompt_hash(text, common.content, brief.content) == recorded:
            if not _names_role(text, case.dispatch.role, paths):
                role = quoted(case.dispatch.role)
                return _differs(case, failure, f"The draft is not for the role {role}.")
            return Proved(prompt_hash=recorded)
    message = "The draft, COMMON and the brief do not give the recorded prompt hash."
    return _differs(case, failure, message)


def _names_role(text: str, role: str, paths: tuple[str, str]) -> bool:
    for path in sorted(paths, key=len, reverse=True):
        text = text.replace(path, " ")
    spellings = "|".join(map(re.escape, (role.upper(), role)))
    return re.search(rf"(?<![\w#])(?:{spellings})(?![\w#])", text) is not None


def _parting(draft: str, path: str, paths: tuple[str, str]) -> int:
    """Where the flat draft parts from a path that it lacks. The other path may begin alike."""
    for whole in map(flat, paths):
        draft = draft.replace(whole, " " * len(whole))
    while path not in draft:
        path = path[:-1]
    return draft.find(path) + len(path)


def _differs(case: Case, failure: Failure, message: str, index: int = 0) -> Refusal:
    """`index` counts the draft's flat characters."""
    start = len(flat(failure.screen.text[: failure.draft]))
    return Refusal(rules.DRAFT_DIFFERS, message, _place(case, failure, start + index))


@proves("The draft's launch metadata is the dispatch's")
def metadata_is_the_tiers(case: Case) -> Answer:
    failure, row = _failure(case), case.dispatch
    if not (failure and row.model and row.prompt_hash):
        return None
    expected = {"model": row.model, "effort": row.effort or "none", "prompt_hash": row.prompt_hash}
    for key, wanted in expected.items():
        if (shown := failure.metadata[key]) != flat(wanted):
            index = failure.metadata.start(key) + shared_length(shown, wanted)
            message = f"The draft has {key} {quoted(shown)}, the dispatch {quoted(wanted)}."
            return Refusal(rules.METADATA_DIFFERS, message, _place(case, failure, index))
    return Proved(**expected)


@proves("The draft ends in a known closing sentence")
def ending_is_known(case: Case) -> Answer:
    if not (failure := _failure(case)):
        return None
    ending = flat(failure.ending)
    known = [flat(each) for each in (OUR_ENDING, *case.endings)]
    if ending in known or sha256(ending.encode()) == _FOREMAN_ENDING_SHA256:
        return Proved(ending_sha256=sha256(ending.encode()))
    index = failure.metadata.end() + max(shared_length(ending, each) for each in known)
    shown = quoted(failure.ending.strip().partition("\n\n")[0].replace("\n", ""))
    message = f"The draft ends in {shown}, which is not a known closing sentence."
    return Refusal(rules.UNKNOWN_ENDING, message, _place(case, failure, index))


def _failure(case: Case) -> Failure | None:
    failure = failure_in(case.snapshot, case.record.evidence)
    return failure if isinstance(failure, Failure) else None


def _place(case: Case, failure: Failure, flat_index: int) -> Place:
    screen = failure.screen
    return Place(case.record.evidence, *screen.position(screen.start(flat_index)))
