"""The foreman's way of doing each job, to time against. It is not herdr-foreman itself.

It loads the same files and makes the foreman's documented calls, in their order and with their
pauses, through the `herdr` executable. It covers only runs that succeed or are refused for what
the pane shows, and it checks far less than the foreman does, so it errs on the fast side.
"""

import argparse
import fcntl
import hashlib
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

SGR = re.compile(r"\x1b\[[0-9;]*m")


def herdr(*arguments):
    """The program's output, or None if it says that the pane or agent is not there."""
    done = subprocess.run(["herdr", *arguments], capture_output=True, text=True, timeout=300)
    if done.returncode and "_not_found" in done.stderr:
        return None
    require(done.returncode == 0, done.stderr)
    return done.stdout


def result(key, *arguments):
    output = herdr(*arguments)
    return output and json.loads(output)["result"][key]


def agent(name):
    return result("agent", "agent", "get", name)


def processes(pane):
    return result("process_info", "pane", "process-info", "--pane", pane)


def is_sole_shell(info):
    return [each["pid"] for each in info.get("foreground_processes", [])] == [info["shell_pid"]]


def require(condition, message):
    if not condition:
        sys.exit(json.dumps({"error": "usage_error", "message": message, "details": {}}))


def load(path):
    return json.loads(Path(path).read_text())


def save(path, document):
    with tempfile.NamedTemporaryFile("w", dir=Path(path).parent, delete=False) as file:
        file.write(json.dumps(document, indent=2) + "\n")
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def close(name, pane, guard):
    agent(name)
    guard()
    info = processes(pane)
    require(info and (agent(name) or is_sole_shell(info)), "the pane is busy or gone")
    herdr("pane", "close", pane)
    require(not agent(name), "the agent survived")
    for _ in range(30):
        if not processes(pane):
            return {"pane_id": pane, "agent": name, "closed": True, "replayed": False}
        time.sleep(0.2)
    sys.exit("the pane survived")


def reconcile_bootstrap(options, now):
    state, record = load(options.state), load(options.record)
    bootstrap_path, supervision_path = (
        f"{options.state}.{x}.json" for x in ("bootstrap", "supervision")
    )
    [row] = [each for each in state["recovery"]["dispatches"] if each["id"] == record["dispatch"]]

    def read_files():
        [member] = [each for each in load(supervision_path)["members"] if each["id"] == row["id"]]
        require(not os.path.lexists(member["assignment"]["report"]), "a report exists")
        sha256(Path(row["common"]).read_bytes() + Path(row["brief"]).read_bytes())
        return sha256(SGR.sub("", Path(record["evidence"]).read_text()).encode())

    def inspect():
        require(read_files() == digest and not agent(row["agent"]), "the agent is alive")
        info = processes(pane)
        require(info and info["shell_pid"] == origin["shell_pid"], "another shell")
        require(is_sole_shell(info), "the pane is busy")
        require(
            pane not in [each["pane_id"] for each in result("agents", "agent", "list")], "in use"
        )
        screen = herdr("pane", "read", pane, "--source", "visible", "--lines", "2000")
        require(sha256(SGR.sub("", screen or "").encode()) == digest, "the screen changed")

    digest, bootstrap = read_files(), load(bootstrap_path)
    [origin] = [each for each in bootstrap["origins"] if each["dispatch"] == row["id"]]
    pane = origin["pane_id"]
    inspect()
    outcome = {"dispatch": row["id"], "at": now, "input": record, "origin": origin, "closure": None}
    bootstrap["outcomes"].append(outcome)
    save(bootstrap_path, bootstrap)
    row |= {"status": "not_sent", "reconciliation": {"at": now, "input": record}}
    state["recovery"]["events"].append({"kind": "dispatch_reconciled", "details": outcome})
    save(options.state, state)
    closure = close(row["agent"], pane, inspect)
    supervision = load(supervision_path)
    [member] = [each for each in supervision["members"] if each["id"] == row["id"]]
    member |= {"active": False, "resolution": {"at": now, "outcome": record["reason"]}}
    save(supervision_path, supervision)
    outcome["closure"] = closure
    save(bootstrap_path, bootstrap)
    return outcome


def reprove(name, pane):
    require(agent(name) and processes(pane), "the probe is gone")


def composer(name):
    screen = herdr(
        "agent", "read", name, "--source", "visible", "--lines", "20", "--format", "ansi"
    )
    return SGR.sub("", screen)


def await_composer(name, pane, worker):
    reprove(name, pane)
    seen = 0
    for _ in range(20):
        seen = seen + 1 if worker["composer_glyph"].strip() in composer(name) else 0
        reprove(name, pane)
        if seen == 2:
            return
        time.sleep(0.5)
    sys.exit("no composer")


def resolve_probe(options, _now):
    config, gate = load(options.config), load(f"{options.state}.probes.json")
    [row] = [each for each in gate["records"] if each["agent"] == options.agent]
    [worker] = [each for each in config["worker_kinds"] if each["name"] == row["worker_kind"]]
    name, pane = row["agent"], row["pane_id"]
    reprove(name, pane)
    await_composer(name, pane, worker)
    row |= {"status": "closed", "closure": close(name, pane, lambda: reprove(name, pane))}
    save(f"{options.state}.probes.json", gate)
    return row


def start_probe(name, worker):
    workspace = ["--cwd", os.getcwd(), "--label", name, "--no-focus"]
    pane = result("root_pane", "workspace", "create", *workspace)["pane_id"]
    seen = 0
    while (seen := seen + 1 if is_sole_shell(processes(pane)) else 0) < 2:
        time.sleep(0.2)
    processes(pane)
    tier = worker["tiers"]["coordination"]
    flags = ["--model", tier["model"]]
    if worker["kind"] == "codex":
        flags = ["-m", tier["model"], "-c", f"model_reasoning_effort={tier['effort']}"]
    herdr("agent", "start", name, "--kind", worker["kind"], "--pane", pane, "--", *flags)
    processes(pane)
    await_composer(name, pane, worker)
    return pane


def read_usage(name, pane, worker):
    def send(*arguments):
        reprove(name, pane)
        herdr(*arguments)

    agent(name)
    composer(name)
    if worker.get("slash_delivery") == "type":
        send("pane", "send-text", pane, worker["usage_prompt"])
        send("pane", "send-keys", pane, "enter")
    else:
        send("agent", "prompt", name, worker["usage_prompt"])
    for retry in (True, True, False):
        time.sleep(1)
        if worker["composer_glyph"] + worker["usage_prompt"] not in composer(name) or not retry:
            break
        send("pane", "send-keys", pane, "enter")
    source = ["--source", worker["usage_read_source"]]
    herdr(
        "pane",
        "wait-output",
        "--match",
        worker["usage_marker"],
        *source,
        "--timeout",
        "20000",
        pane,
    )
    screen = herdr("agent", "read", name, *source, "--lines", "80")
    if keys := worker.get("close_keys"):
        send("agent", "send-keys", name, *keys)
    return re.findall(r"(\d+)% (?:left|used)", screen)


def measure(options, now):
    readings = {}
    for worker in load(options.config)["worker_kinds"]:
        name = f"probe-{secrets.token_hex(5)}"
        pane = start_probe(name, worker)
        readings[worker["name"]] = read_usage(name, pane, worker)
        require(readings[worker["name"]], "no reading")
        close(name, pane, lambda name=name, pane=pane: reprove(name, pane))
    save(options.state, {"snapshots": [{"measured_at": now, "agents": readings}]})
    return readings


def main():
    jobs = {"reconcile-bootstrap": reconcile_bootstrap, "resolve-probe": resolve_probe}
    jobs["measure"] = measure
    parser = argparse.ArgumentParser()
    parser.add_argument("job", choices=jobs)
    for flag in ("--state", "--config", "--record", "--agent", "--now"):
        parser.add_argument(flag)
    options = parser.parse_args()
    with open(f"{options.state}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        print(json.dumps(jobs[options.job](options, datetime.now(UTC).isoformat()), indent=2))


if __name__ == "__main__":
    main()
