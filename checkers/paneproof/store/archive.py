"""Saves the observations and proofs behind a close, so that they can be checked again later."""

import json
import os

from paneproof.observe.files import OUR_FOLDER
from paneproof.proof.codec import encode
from paneproof.proof.evidence import Json, digest, sha256
from paneproof.proof.policy import Clearance
from paneproof.store import writer


def folder(state_path: str) -> str:
    return state_path + OUR_FOLDER


def save(state_path: str, at: str, case: object, clearance: Clearance, **more: Json) -> Json:
    """Returns the archive's name and digest, for the receipt."""
    document = {
        "schema_version": 1,
        "job": clearance.job,
        "at": at,
        "case": encode(case),
        "look": encode(clearance.look),
        "proofs": [proof.as_json() for proof in clearance.proofs],
        **more,
    }
    content = json.dumps(document).encode() + b"\n"
    # Named for its content, so that no later attempt can overwrite one that a receipt names.
    receipt = {"name": f"{sha256(content)[:16]}.json", "sha256": sha256(content)}
    writer.write(os.path.join(folder(state_path), receipt["name"]), content)
    return receipt


def seal(row: Json) -> None:
    row["paneproof"]["seal"] = seal_of(row)


def seal_of(row: Json) -> str:
    """The digest of a receipt without its seal. It shows an edit; it is not a signature."""
    ours = {key: value for key, value in row["paneproof"].items() if key != "seal"}
    return digest(row | {"paneproof": ours})
