"""Two commands and a watcher share the files, and no update of any of them is lost."""

import fcntl
import os
import threading
from concurrent.futures import ThreadPoolExecutor

from scene import load, save, spawn
from scene.foreman import NOW


def watch(path, stop):
    """Append events as the foreman's watcher does, and return how many."""
    written = 0
    while not stop.wait(0.002):
        with open(f"{path}.lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            document = load(path)
            seq = len(document["events"]) + 1
            head = {"schema_version": 1, "id": f"event-{seq}", "seq": seq, "at": NOW}
            document["events"].append(head | {"member": None, "kind": "watcher_lost", "data": {}})
            save(draft := path.with_name("watcher.tmp"), document)
            os.replace(draft, path)
        written += 1
    return written


def test_no_update_is_lost(stage):
    scene, stop = stage(), threading.Event()
    workers = [scene.fail_quickly() for _ in range(6)]
    events = len(load(scene.supervision)["events"])

    def recover(share):
        for worker in share:
            while (done := spawn(*scene.reconcile_arguments(workers=[worker]))).status:
                assert "holds the lock" in done.error["message"]

    with ThreadPoolExecutor(3) as pool:
        watcher = pool.submit(watch, scene.supervision, stop)
        try:
            # The two shares overlap, so one command also meets the other's finished work.
            list(pool.map(recover, [workers[:4], workers[:1:-1]]))
        finally:
            stop.set()
    scene.assert_finished()
    assert sorted(scene.tap.closes) == sorted(worker.id for worker in workers)
    assert len(load(scene.supervision)["events"]) == events + watcher.result() > events
