"""A scripted model on loopback, which speaks the protocols of all four agents."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-for-the-scripted-model"
# What each reply is said to have used.
INPUT, OUTPUT = 100, 10


class Words(str):
    """A step in which the model ends in plain text."""


def answer(report, replies=(), message="fix: spell five"):
    return {"status": "done", "message": message, "report": report, "replies": replies}


def for_codex(call_id, step):
    if isinstance(step, Words | dict):
        text = step if isinstance(step, Words) else json.dumps(step)
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    else:
        # Its default model has no plain tool for commands.
        script = f"text((await tools.exec_command({json.dumps({'cmd': step, 'yield_time_ms': 30000})})).output)"
        item = {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": script}
    usage = {"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id, "usage": usage}},
    ]


def for_claude(call_id, step):
    usage = {"input_tokens": INPUT, "output_tokens": OUTPUT}
    message = {"id": f"m{call_id}", "role": "assistant", "model": "m", "content": [], "usage": usage}
    if isinstance(step, Words):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        name, arguments = ("Bash", {"command": step}) if isinstance(step, str) else ("StructuredOutput", step)
        block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}, "tool_use"
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def for_gemini(_, step):
    if isinstance(step, Words | dict):
        part = {"text": step if isinstance(step, Words) else f"```json\n{json.dumps(step)}\n```"}
    else:
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": step}}}
    usage = {"promptTokenCount": INPUT, "candidatesTokenCount": OUTPUT, "totalTokenCount": INPUT + OUTPUT}
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]


def for_qwen(call_id, step):
    if isinstance(step, Words):
        delta, reason = {"content": step}, "stop"
    else:
        name, arguments = (
            ("run_shell_command", {"command": step}) if isinstance(step, str) else ("structured_output", step)
        )
        function = {"name": name, "arguments": json.dumps(arguments)}
        delta, reason = (
            {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]},
            "tool_calls",
        )
    usage = {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    return [
        {"id": call_id, "choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]},
        {"id": call_id, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


# A part of the route, the header with the key, and the protocol.
PROTOCOLS = [
    ("/responses", "authorization", for_codex),
    ("/messages", "x-api-key", for_claude),
    (":streamGenerateContent", "x-goog-api-key", for_gemini),
    ("/chat/completions", "authorization", for_qwen),
]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.paths.append(self.path)
        [(header, protocol)] = [(header, protocol) for route, header, protocol in PROTOCOLS if route in self.path]
        if self.headers.get(header, "").removeprefix("Bearer ") != self.server.key:
            self.send_error(401, explain=f"Wrong key: {self.headers.get(header)}")
            return
        events = protocol(*self.server.next_step(body))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


class Model(ThreadingHTTPServer):
    """Each request gets the next step: a shell command, `Words`, or an answer, in which THREAD is the task's first
    thread. The last step is repeated.
    """

    def __init__(self, steps, key=KEY, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps, self.key, self.requests, self.paths = steps, key, [], []
        self.connections = 0
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def process_request(self, request, client_address):
        self.connections += 1
        super().process_request(request, client_address)

    def next_step(self, body):
        index = len(self.requests)
        self.requests.append(body)
        step = self.steps[min(index, len(self.steps) - 1)]
        if isinstance(step, dict) and (thread := re.search(r'## Thread \\"(\w+)', body)):
            step = json.loads(json.dumps(step).replace("THREAD", thread[1]))
        return f"call{index}", step
