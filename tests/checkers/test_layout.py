"""Files are written byte for byte in the foreman's layout."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paneproof.core.errors import PaneproofError
from paneproof.host.writer import serialised

scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


@given(st.dictionaries(st.text(), values, max_size=3))
def test_any_document(document):
    assert serialised(document).decode() == json.dumps(document, indent=2) + "\n"


def test_text_that_could_not_be_read_back_is_not_written():
    with pytest.raises(PaneproofError, match="not Unicode"):
        serialised({"reason": "caf\udce9"})
