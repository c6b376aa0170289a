"""A state that `measure` begins is one that every foreman with worker kinds can read."""

from scene import load


def test_a_new_state_in_the_foremans_home_has_the_oldest_store(stage, home):
    lab = stage(state=home / ".local/state/foreman/state.json")
    lab.configure()
    lab.reading()
    state = load(lab.state)
    assert (state["recovery"]["schema_version"], state["snapshots"][0]["schema_version"]) == (15, 4)
    assert "paneproof" not in state
    assert "no_work_recoveries" not in state["recovery"]
