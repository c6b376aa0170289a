"""Reads an archive of any released version, and proves it again under its policy's version."""

from typing import Any, NamedTuple

from msgspec import convert

from paneproof.archive import version1
from paneproof.core.model import Json, Look, Observation, Vacancy
from paneproof.core.policy import Policy
from paneproof.core.verdict import Unchecked, Verdict
from paneproof.launch.policy import LAUNCH
from paneproof.launch.unused import UNUSED_AGENT
from paneproof.panes.policy import ANY_PANE
from paneproof.recovery.policy import FAILED_START
from paneproof.usage.policy import PROBE

POLICIES: dict[str, Policy[Any]] = {
    policy.name: policy for policy in (ANY_PANE, FAILED_START, PROBE, LAUNCH, UNUSED_AGENT)
}


class Archive(NamedTuple):
    """An archive's document, and its evidence as today's checkers take it."""

    document: Json
    policy: Policy[Any]
    version: int  # of the policy, when the archive was written
    case: Any  # of the type that the policy names
    look: Observation

    def prove_again(self) -> tuple[list[Verdict], list[Unchecked]]:
        """The verdicts of the obligations that its version had, and those that came later."""
        then, later = self.policy.as_of(self.version, self.look)
        return then.check(self.case, self.look), later


def read_archive(document: Json) -> Archive:
    """`document` fits the schema. Raises if it does not hold the evidence of its job."""
    policy = POLICIES[document["job"]]
    if document["schema_version"] == 1:
        case = version1.CASES[policy.name](document["case"])
        return Archive(document, policy, 1, case, version1.look_of(document["look"]))
    case, look = (
        convert(document["case"], policy.evidence),
        convert(document["look"], Look | Vacancy),
    )
    return Archive(document, policy, document["policy_version"], case, look)
