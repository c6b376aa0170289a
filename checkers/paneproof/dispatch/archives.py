"""Reads an archive of any released version, and proves it again under its policy's version."""

from typing import Any

from paneproof.core.model import Json
from paneproof.core.policy import Policy
from paneproof.dispatch import archives_v1 as version1
from paneproof.dispatch.launch.policy import LAUNCH
from paneproof.dispatch.launch.unused import UNUSED_AGENT
from paneproof.dispatch.recovery.policy import FAILED_START
from paneproof.dispatch.usage.policy import PROBE
from paneproof.executor.archive import Archive, read_archive
from paneproof.panes.policy import ANY_PANE
from paneproof.panes.sleep import SLEEP

POLICIES: dict[str, Policy[Any]] = {
    policy.name: policy for policy in (ANY_PANE, SLEEP, FAILED_START, PROBE, LAUNCH, UNUSED_AGENT)
}


def read_any_archive(document: Json) -> Archive:
    """`document` fits the schema. Raises if it does not hold the evidence of its job."""
    policy = POLICIES[document["job"]]
    if document["schema_version"] > 1:
        return read_archive(document, policy)
    evidence = version1.CASES[policy.name](document["case"])
    return Archive(document, policy, evidence, version1.look_of(document["look"]))
