"""A model that follows the test's scripts, in the dialects of Anthropic's and OpenAI's APIs."""

import json
import re
import time
import uuid

from .backend import DONE, say

PROMPT, RESULT = "prompt", "result"


def reply(dialect, request, route, orders):
    """The status and the content of the answer to one request."""
    prompts, results = [], []
    for kind, text in dialect.history(request):
        if kind == PROMPT:
            prompts, results = [*prompts, text], []
        else:
            results.append(text)
    step = say(DONE)
    # A request with no tools is a chore of the agent's, such as naming the conversation.
    if prompts and (tools := dialect.tools(request)):
        offer = {"model": request["model"], "tools": tools, **dialect.settings(request)}
        orders.log(route | offer | {"prompts": prompts, "results": results})
        while "hang" in (step := _step(orders.read()["scripts"], prompts[-1], len(results))):
            time.sleep(0.02)
    if "status" in step:
        error = {"type": "api_error", "message": "The mock was told to fail."}
        return step["status"], {"type": "error", "error": error}
    return 200, dialect.events(step, request["model"], uuid.uuid4().hex)


def _step(scripts, prompt, taken):
    steps = next((steps for cue, steps in scripts.items() if cue in prompt), [])
    return steps[taken] if taken < len(steps) else say(DONE)


class Messages:
    """Anthropic's Messages API, which Claude Code, OpenCode and Copilot speak."""

    @staticmethod
    def tools(request):
        return [tool["name"] for tool in request.get("tools", [])]

    @staticmethod
    def settings(request):
        effort = (request.get("output_config") or {}).get("effort")
        return {"system": _text(request.get("system", "")), "effort": effort}

    @staticmethod
    def history(request):
        for message in request["messages"]:
            content = message["content"] if message["role"] == "user" else []
            for block in [{"text": content}] if isinstance(content, str) else content:
                if block.get("type") == "tool_result":
                    yield RESULT, _text(block.get("content", ""))
                elif "text" in block and not block["text"].startswith("<system-reminder>"):
                    yield PROMPT, block["text"]

    @staticmethod
    def events(step, model, name):
        if "tool" in step:
            stop = "tool_use"
            block = {"type": stop, "id": f"toolu_{name}", "name": step["tool"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step["arguments"])}
        else:
            stop = "end_turn"
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
        usage = {"input_tokens": 10, "output_tokens": 10}
        head = {"type": "message", "id": f"msg_{name}", "role": "assistant", "model": model}
        return [
            _event("message_start", message=head | {"content": [], "usage": usage}),
            _event("content_block_start", index=0, content_block=block),
            _event("content_block_delta", index=0, delta=delta),
            _event("content_block_stop", index=0),
            _event("message_delta", delta={"stop_reason": stop}, usage=usage),
            _event("message_stop"),
        ]


class Responses:
    """OpenAI's Responses API, which Codex speaks."""

    @staticmethod
    def tools(request):
        """A tool in a namespace is named `namespace.tool`, unless that is the default one."""
        if "format" in (request.get("text") or {}):
            return []  # Codex lists its tools for a chore too, but then asks for an answer in JSON.
        return [
            f"{offer['name']}.{tool['name']}".removeprefix("functions.")
            if tool is not offer
            else tool.get("name", tool["type"])
            for holder in (request, *request["input"])
            for offer in holder.get("tools") or []
            for tool in offer.get("tools", [offer])
        ]

    @staticmethod
    def settings(request):
        """Codex tells its model the permissions in words, and again whenever they change."""
        told = re.findall(r"(?s)<permissions instructions>(.*?)</", json.dumps(request["input"]))
        effort = (request.get("reasoning") or {}).get("effort")
        orders = [_text(each["content"]) for each in request["input"] if _is_developers(each)]
        system = "\n".join([request.get("instructions", ""), *orders])
        return {"system": system, "effort": effort, "permissions": told[-1] if told else None}

    @staticmethod
    def history(request):
        for item in request["input"]:
            if item.get("type", "").endswith("_call_output"):
                yield RESULT, _text(item["output"])
            elif item.get("role") == "user":
                text = _text(item["content"])
                if "<environment_context>" not in text:
                    yield PROMPT, text
            elif item.get("type") == "agent_message" and "NEW_TASK" in _text(item["content"]):
                # This is how a subagent gets its task.
                yield PROMPT, "".join(part.get("encrypted_content", "") for part in item["content"])

    @staticmethod
    def events(step, model, name):
        if "tool" in step:
            namespace, _, tool = step["tool"].rpartition(".")
            item = {"call_id": f"call_{name}", "namespace": namespace or None, "name": tool}
            if step["text"] is None:
                item |= {"type": "function_call", "arguments": json.dumps(step["arguments"])}
            else:
                item |= {"type": "custom_tool_call", "input": step["text"]}
        else:
            content = [{"type": "output_text", "text": step["say"]}]
            item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": content}
        response = {"id": f"resp_{name}", "model": model}
        return [
            _event("response.created", response=response),
            _event("response.output_item.done", item=item),
            _event("response.completed", response=response),
        ]


DIALECTS = {"messages": Messages, "responses": Responses}


def _is_developers(item):
    return item.get("role") == "developer" and "content" in item


def _event(kind, **fields):
    return {"type": kind, **fields}


def _text(content):
    """Both APIs give content either as a string or as a list of parts."""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
