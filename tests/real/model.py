#!/usr/bin/env python3
"""A scripted stand-in for a model API, on loopback. It prints its port, and exits when stdin closes.

Usage: model.py SCRIPT LOG

It speaks OpenAI Responses, Anthropic Messages, OpenAI chat completions and the Gemini API, as
server-sent events.
SCRIPT is a JSON list of steps, one for each request:
    {"cmd": "ls"}                    call the agent's shell tool
    {"tool": "Write", "args": {}}    call a tool by name
    {"text": "done"}                 end the turn
    {"text": "done", "slow": 9}      take so many seconds over it (Anthropic Messages only)
    {"status": 401}                  fail this request and every later one
    {"status": 429, "until": 99}     fail each request until that Unix time. It may have "headers" and "error"
Requests that offer no tools (titles, summaries) use up no step. Each request's body is appended to LOG.
`{port}` in SCRIPT stands for this server's port.
"""
import itertools
import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 1000, 50
SHELL_TOOLS = ("exec_command", "shell_command", "Bash", "bash", "run_shell_command")
ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


def offered_tools(body):
    tools = list(body.get("tools") or [])
    for item in body.get("input") or []:  # Responses can also carry tools inside the input
        if isinstance(item, dict):
            tools += item.get("tools") or []
    names = []
    for tool in tools:
        for inner in tool.get("tools") or tool.get("functionDeclarations") or [tool]:
            names.append(inner.get("function", inner).get("name") or inner.get("type"))
    return names


def as_call(step, tools):
    """(name, arguments) for a step that calls a tool, else None."""
    if "tool" in step:
        return step["tool"], step.get("args", {})
    if "cmd" not in step:
        return None
    if "exec" in tools:  # codex with a catalogue model: tools are called from a JavaScript snippet
        args = json.dumps({"cmd": step["cmd"], **step.get("args", {})})
        return "exec", f"text(await tools.exec_command({args}))"
    name = next((t for t in SHELL_TOOLS if t in tools), "bash")
    if name == "exec_command":
        args = {"cmd": step["cmd"]}
    else:
        args = {"command": step["cmd"], "description": "scripted step"}
    return name, {**args, **step.get("args", {})}


def responses_events(n, model, step, call):
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "id": f"ctc_{n}", "call_id": f"call_{n}",
                "name": call[0], "input": call[1]}
    elif call:
        item = {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}",
                "name": call[0], "arguments": json.dumps(call[1])}
        if "namespace" in step:
            item["namespace"] = step["namespace"]
    else:
        item = {"type": "message", "id": f"msg_{n}", "role": "assistant",
                "content": [{"type": "output_text", "text": step["text"]}]}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT,
             "total_tokens": TOKENS_IN + TOKENS_OUT}
    yield {"type": "response.created", "response": {"id": f"resp_{n}"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}}


def messages_events(n, model, step, call):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{n}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}
    yield {"type": "message_start", "message": {
        "id": f"msg_{n}", "type": "message", "role": "assistant", "model": model, "content": [],
        "stop_reason": None, "usage": {"input_tokens": TOKENS_IN, "output_tokens": 1}}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    for _ in range(step.get("slow", 0)):
        time.sleep(1)
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hm.\n"}}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"},
           "usage": {"output_tokens": TOKENS_OUT}}
    yield {"type": "message_stop"}


def chat_events(n, model, step, call):
    head = {"id": f"chat_{n}", "object": "chat.completion.chunk", "created": 0, "model": model}
    if call:
        delta = {"tool_calls": [{"index": 0, "id": f"call_{n}", "type": "function", "function": {
            "name": call[0], "arguments": json.dumps(call[1])}}]}
    else:
        delta = {"content": step["text"]}
    yield {**head, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {**head,
           "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}],
           "usage": {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT,
                     "total_tokens": TOKENS_IN + TOKENS_OUT}}


def gemini_events(_n, _model, step, call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": step["text"]}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
           "usageMetadata": {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT,
                             "totalTokenCount": TOKENS_IN + TOKENS_OUT}}


APIS = {"responses": responses_events, "messages": messages_events, "completions": chat_events,
        "streamGenerateContent": gemini_events}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, content_type, payload, headers):
        data = payload.encode()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def fail(self, status, step={}):
        error = {"type": ERROR_TYPES.get(status, "api_error"), "message": f"mock error {status}"}
        if ":" in self.path:  # the Gemini API repeats the status
            error["code"] = status
        body = {"type": "error", "error": step.get("error", error)}
        self.reply(status, "application/json", json.dumps(body), step.get("headers", {}))

    def do_GET(self):
        self.fail(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        api = self.path.split("?")[0].rsplit("/", 1)[-1].rsplit(":", 1)[-1]
        if api not in APIS:
            return self.fail(404)
        tools = offered_tools(body)
        with LOCK:
            n = f"{os.getpid()}_{next(COUNTER)}"
            if STEPS and STEPS[0].get("until", float("inf")) <= time.time():
                STEPS.pop(0)
            if STEPS and "status" in STEPS[0]:
                step = STEPS[0]
            elif not tools:
                step = {"text": "side request"}
            else:
                step = STEPS.pop(0) if STEPS else {"text": "The script has run out."}
            with open(sys.argv[2], "a") as log:
                print(json.dumps(body), file=log)
        if "status" in step:
            return self.fail(step["status"], step)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in APIS[api](n, body.get("model"), step, as_call(step, tools)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if api == "completions":
            self.wfile.write(b"data: [DONE]\n\n")


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
STEPS = json.loads(sys.argv[1].replace("{port}", str(server.server_port)))
LOCK, COUNTER = threading.Lock(), itertools.count(1)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
