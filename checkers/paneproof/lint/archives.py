"""Runs the checkers again on the observations in an archive."""

import os
from collections.abc import Iterator

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import File, Json
from paneproof.core.policy import VERSION
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal, Unchecked, Verdict, proofs_in, refusals_in
from paneproof.dispatch.archives import RENAMED, read_any_archive
from paneproof.dispatch.foreman.paths import OUR_SUFFIX
from paneproof.executor.archive import ARCHIVE_NAME, Archive
from paneproof.host import documents, files
from paneproof.host.files import Locate
from paneproof.lint.report import Section

_INTACT = Unchecked("archive_is_intact", "The archive is as it was written")
_KEPT = Unchecked("conversations_are_kept", "Each conversation that was kept is still there")


def verify(path: str, sha: str | None, section: Section, locate: Locate) -> Archive | None:
    """The archive, if it is intact and its observations prove all that its job needed.

    `sha` is the digest that a receipt gives. With no receipt, the file's name holds one.
    """
    try:
        file = files.require(path, files.LARGE_LIMIT, locate)
    except Refused as error:
        section.add([_missing(path, error.message, section.place)])
        return None
    before, name = len(section.refused), os.path.basename(path)
    expected = sha or (name[:16] if ARCHIVE_NAME.fullmatch(name) else None)
    if expected is None:
        section.skip("it has neither its receipt nor its first name", _INTACT)
    else:
        section.prove_unless(_INTACT, documents.altered(file, expected))
    try:
        archive = _check_again(documents.load("archive", file), path, section)
    except Refused as error:
        # The digest has said it all, unless the archive is damaged and still has that digest.
        section.add(error.refusals if len(section.refused) == before else [])
        return None
    if kept := archive.document.get("kept"):
        section.prove_unless(_KEPT, *_lost_conversations(path, kept, locate))
    if len(section.refused) > before:
        return None
    section.snapshot = None  # Only a refusal needs it, and a report holds every section.
    return archive


def _lost_conversations(path: str, kept: Json, locate: Locate) -> Iterator[Refusal]:
    """An agent may append to a kept conversation after a `restore`, so it has no digest."""
    for conversation, name in kept.items():
        copy = os.path.join(os.path.dirname(path), name)
        try:
            is_there = os.path.isfile(locate(copy))
        except OSError:
            is_there = False
        if not is_there:
            message = f"{name}, the copy of the conversation {quoted(conversation)}, is missing."
            yield _missing(copy, message, Place(path, pointer="/kept"))


def _missing(path: str, message: str, place: Place) -> Refusal:
    refusal = Refusal(rules.ARCHIVE_MISSING, message, place)
    is_of_a_state = os.path.dirname(path).endswith(OUR_SUFFIX)
    return refusal if is_of_a_state else refusal.with_help("Restore the file from a backup.")


def _check_again(document: Json, path: str, section: Section) -> Archive:
    job, version = document["job"], document.get("policy_version", 1)
    if version > VERSION:
        message = f"{path} was proved under version {version} of its policy, which is not known."
        place = Place(path, pointer="/policy_version")
        raise Refused([Refusal(rules.NEWER_VERSION, message, place)])
    try:
        archive = read_any_archive(document)
        verdicts, later = archive.prove_again()
        is_complete = refusals_in(verdicts) or verdicts == proofs_in(verdicts)
        is_whole = is_complete and archive.evidence.subject == archive.look.subject
    except Exception:  # The checkers trust the observers, and no observer made this evidence.
        is_whole = False
    if not is_whole:
        raise Refused([_altered(path, f"does not hold the evidence of a {job} job")])
    if isinstance(snapshot := getattr(archive.evidence, "snapshot", None), File):
        section.snapshot = snapshot
    section.skip("it came after this archive was written", *later)
    section.add(_placed(verdict, path, section.snapshot) for verdict in verdicts)
    facts = {proof.obligation: proof.facts for proof in proofs_in(verdicts)}
    for index, proof in enumerate(document["proofs"]):
        if (
            facts.get(RENAMED.get(name := proof["obligation"], name), proof["facts"])
            != proof["facts"]
        ):
            flaw = "holds a proof that its observations do not give"
            raise Refused([_altered(path, flaw, f"/proofs/{index}/facts")])
    return archive


def _placed(verdict: Verdict, path: str, snapshot: File | None) -> Verdict:
    """Point into the archive. The files that it names may be gone, or be others by now."""
    if not isinstance(verdict, Refusal):
        return verdict
    verdict = verdict.with_help(rules.ARCHIVE_ALTERED.help)  # The rule's own is for a live pane.
    if (at := verdict.place) and at.line and snapshot:
        return verdict._replace(place=Place(path, at.line, at.column, "/case/snapshot"))
    return verdict._replace(place=Place(path))


def _altered(path: str, flaw: str, pointer: str | None = None) -> Refusal:
    return Refusal(rules.ARCHIVE_ALTERED, f"{path} {flaw}.", Place(path, pointer=pointer))
