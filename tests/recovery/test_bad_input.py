"""Each bad file or fault gets exit 1 and its cause, and either no change or a way to finish."""

import errno
import fcntl
import json
import os
import resource
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count

import pytest

from scene import SIDECARS, editing, load, run, save, spawn


def huge(path):
    path.touch()
    os.truncate(path, 600 << 20)


def writing(content):
    return lambda path: path.write_bytes(content)


UNREADABLE = {
    "fifo": (os.mkfifo, "PP101", "not a regular file"),
    "folder": (os.mkdir, "PP101", "directory"),
    "dangling-link": (lambda path: path.symlink_to("nowhere"), "PP101", "link to nothing"),
    "huge": (huge, "PP102", "over the limit"),
}
NOT_JSON = {
    "binary": (writing(bytes(range(255, 0, -1))), "PP103", "not UTF-8"),
    "empty": (writing(b""), "PP104", "not JSON"),
    "cut": (writing(b'{"schema_version": 1'), "PP104", "line 1"),
    "nan": (writing(b'{"a": NaN}'), "PP104", "number"),
    "long-number": (writing(b"9" * 9999), "PP104", "number"),
    "half-a-surrogate": (writing(b'{"a": "\\ud800"}'), "PP104", "surrogate"),
    "repeated-key": (writing(b'{"a": 1, "a": 2}'), "PP105", 'repeats the key "a"'),
    "nested": (writing(b"[" * 99 + b"]" * 99), "PP106", "nested"),
    "nested-past-the-stack": (writing(b"[" * 200_000), "PP106", "nested"),
    "null": (writing(b"null"), "PP107", "not null"),
    "array": (writing(b"[]"), "PP107", "not an array"),
}


def each_damage(scene, path, damages):
    """Yields the expected and the reported code, for each damage to the file in turn."""
    for name, (damage, code, cause) in damages.items():
        path.rmdir() if path.is_dir() else path.unlink()
        damage(path)
        before = {each: each.lstat().st_ino for each in scene.state.parent.glob("*.json*")}
        done = scene.reconcile()
        assert str(path) in done.error["message"], name
        assert cause in done.error["message"], name
        assert before.items() <= {each: each.lstat().st_ino for each in before}.items(), name
        assert ("next" in done.error["details"], scene.tap.closes) == (False, []), name
        yield code, done


@pytest.mark.parametrize("kind", ["record", *SIDECARS])
def test_a_damaged_document(scene, kind):
    path = scene.worker.record if kind == "record" else getattr(scene, kind)
    damages = UNREADABLE | NOT_JSON
    if kind == "state":
        del damages["dangling-link"]  # The state's path is resolved, so this one is just absent.
    error = "usage_error" if kind == "record" else "state_error"
    for code, done in each_damage(scene, path, damages):
        assert (done.codes, done.error["error"]) == ([code], error)


@pytest.mark.parametrize(
    ("name", "damages", "code"),
    [
        ("snapshot", UNREADABLE | {"binary": NOT_JSON["binary"]}, "PP301"),
        ("brief", UNREADABLE, "PP320"),
    ],
)
def test_a_damaged_piece_of_evidence(scene, name, damages, code):
    for _, done in each_damage(scene, getattr(scene.worker, name), damages):
        assert done.codes == [code]


def test_a_damaged_origin_archive(scene):
    save(path := scene.root / "process-info.json", {})
    with editing(scene.worker.record) as record:
        record["origin_evidence"] = str(path)
    for _, done in each_damage(scene, path, UNREADABLE | NOT_JSON):
        assert done.codes == ["PP402"]


@pytest.mark.parametrize(("name", "code"), [("record", "PP101"), ("snapshot", "PP301")])
def test_a_missing_file(scene, name, code):
    getattr(scene.worker, name).unlink()
    assert scene.preserved().codes == [code]


def test_a_mistyped_state_leaves_no_folder(scene):
    done = scene.preserved("--state", scene.root / "typo" / "state.json")
    assert done.codes == ["PP201"]
    assert "does not exist" in done.error["message"]
    assert not (scene.root / "typo").exists()


def test_a_wrong_value_in_the_record(scene):
    record = load(scene.worker.record)
    for key, value in [
        ("dispatch", 7),
        ("reason", " padded "),
        ("reason", "two\nlines"),
        ("authorization", {"source": "me"}),
        ("evidence", "pane.txt"),
        ("evidence", "/pane\0.txt"),
        ("origin_evidence", None),
        ("outcome", "not_sent"),
    ]:
        save(scene.worker.record, record | {key: value})
        done = scene.preserved()
        assert set(done.codes) == {"PP107"}
        assert key in done.error["message"]


def places(value):
    """Every container within a document, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("kind", SIDECARS)
def test_no_wrongly_typed_value_causes_a_crash(scene, kind, monkeypatch):
    monkeypatch.setattr("paneproof.host.schema._MAX_ERRORS", 1)
    scene.begin()
    path = getattr(scene, kind)
    document = load(path)
    wrong = [None, [], {}, "\0", 2**70]
    for number, (parent, key) in enumerate(places(document)):
        original, parent[key] = parent[key], wrong[number % len(wrong)]
        save(path, document)
        done = scene.reconcile("--dry-run")
        assert done.status == 0 or done.error["details"]["refusals"]
        parent[key] = original


@pytest.mark.parametrize("kind", SIDECARS)
def test_a_newer_version(scene, kind):
    with editing(getattr(scene, kind)) as document:
        document["schema_version"] += 1
    done = scene.preserved()
    assert (done.codes, done.error["error"]) == (["PP108"], "state_error")


@pytest.mark.parametrize("kind", ["supervision", "bootstrap"])
def test_a_sidecar_that_is_a_link(scene, kind):
    path = getattr(scene, kind)
    path.symlink_to(path.rename(scene.root / "elsewhere.json"))
    assert "symbolic link" in scene.preserved().error["message"]


@pytest.mark.parametrize("now", ["yesterday", "2027-01-02T09:30:00"])
def test_a_bad_time(scene, now):
    assert "--now" in scene.preserved("--now", now).error["message"]
    scene.closed()


def test_no_record_is_a_usage_error():
    assert run("reconcile-bootstrap").status == 2


@contextmanager
def locked(path):
    with open(f"{path}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def test_a_held_state_lock(scene):
    with locked(scene.state):
        error = scene.preserved().error
    assert error["error"] == "state_error"
    assert f"holds the lock {scene.state}.lock" in error["message"]
    assert scene.tap.calls == []


def test_the_state_lock_is_held_at_every_call(scene):
    free = []

    def before(call):
        with suppress(BlockingIOError), locked(scene.state):
            free.append(call)

    scene.tap.before = before
    scene.closed()
    assert free == []


def test_a_held_supervision_lock(scene, monkeypatch):
    monkeypatch.setattr("paneproof.host.locks.PATIENCE", 0)
    with locked(scene.supervision):
        done = scene.reconcile()
    assert f"holds the lock {scene.supervision}.lock" in done.error["message"]
    assert scene.follow(done).status == 0
    scene.assert_finished()


def test_a_disk_that_takes_no_byte(scene):
    before = scene.files()
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
    error = spawn(
        *scene.reconcile_arguments(), launcher=("-Bm", "paneproof"), preexec_fn=full
    ).error
    assert "cannot be written: File too large" in error["message"]
    assert (scene.files(), scene.tap.closes) == (before, [])


@pytest.mark.parametrize("number", range(1, 12))
def test_a_disk_that_fills_up_at_each_sync(scene, monkeypatch, number):
    numbers, before = count(1), scene.files()

    def fsync(descriptor):
        if next(numbers) >= number:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        done = scene.reconcile()
    assert "No space left on device" in done.error["message"]
    assert not [name for name in scene.files() if name.endswith(".tmp")]
    finished = scene.reconcile() if scene.files() == before else scene.follow(done)
    assert finished.status == 0
    scene.assert_finished()


def test_a_herdr_that_is_down(scene, monkeypatch):
    monkeypatch.setenv("HERDR_SOCKET_PATH", str(scene.tap.socket.with_name("down")))
    error = scene.preserved().error
    assert error["error"] == "herdr_error"
    assert "cannot be reached" in error["message"]


def test_a_herdr_that_is_silent(scene, monkeypatch, silence):
    monkeypatch.setattr("paneproof.mux.herdr_socket.DEADLINE", 0.05)
    silence(scene)
    assert "did not answer pane.get" in scene.preserved().error["message"]


def reply(**fields):
    return json.dumps({"id": "paneproof", **fields}).encode() + b"\n"


GARBLED = {
    b"": "hung up",
    b"\xff\xfe\n": "garbled",
    b'{"id": "paneproof", "resu': "garbled",
    b"[" * 200_000 + b"\n": "garbled",
    b"null\n": "garbled",
    reply(): "garbled",
    reply(result={"type": "ok"}): "garbled",
    reply(result={"type": "pane_info", "pane": None}): "garbled",
    reply(error={"code": "internal", "message": "pane not found"}): "refused",
}


@pytest.mark.parametrize("method", ["pane.get", "agent.list", "pane.process_info", "pane.read"])
def test_a_herdr_that_is_garbled_is_never_taken_for_an_absence(scene, method):
    for answer, cause in GARBLED.items():
        scene.tap.before = lambda call, answer=answer: answer if call.method == method else None
        error = scene.preserved().error
        assert (error["error"], error["details"]["command"]) == ("herdr_error", method)
        assert cause in error["message"]


@pytest.mark.parametrize("number", range(5, 13))
def test_a_herdr_that_fails_later_on(scene, number):
    before = scene.files()
    scene.tap.before = lambda call: b"?\n" if len(scene.tap.calls) == number else None
    done = scene.reconcile()
    assert "garbled" in done.error["message"]
    finished = scene.reconcile() if scene.files() == before else scene.follow(done)
    assert finished.status == 0
    scene.assert_finished()


def test_a_reply_past_its_limit(scene):
    scene.tap.before = lambda call: b"x" * (33 << 20) + b"\n"
    assert "over 32 MiB" in scene.preserved().error["message"]
