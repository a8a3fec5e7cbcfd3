"""A scripted model on loopback, which speaks the protocols of Codex and of Claude Code."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 1, "output_tokens": 1}


def for_codex(call_id, step):
    if isinstance(step, str):
        arguments = json.dumps({"cmd": step})
        item = {"type": "function_call", "call_id": call_id, "name": "exec_command", "arguments": arguments}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": json.dumps(step)}]}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def for_claude(call_id, step):
    name, arguments = ("Bash", {"command": step}) if isinstance(step, str) else ("StructuredOutput", step)
    message = {"id": f"m{call_id}", "role": "assistant", "model": "m", "content": [], "usage": USAGE}
    block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": USAGE},
        {"type": "message_stop"},
    ]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        events = self.server.answer(self.path, body)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


class Model(ThreadingHTTPServer):
    """Each request gets the next step: a shell command, or an answer. In that, THREAD is the task's first thread."""

    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps, self.requests = steps, []
        self.connections = 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def process_request(self, request, client_address):
        self.connections += 1
        super().process_request(request, client_address)

    def answer(self, path, body):
        index = len(self.requests)
        self.requests.append(body)
        step = json.dumps(self.steps[index])
        if thread := re.search(r'## Thread \\"(\w+)', body):
            step = step.replace("THREAD", thread[1])
        return (for_codex if "/responses" in path else for_claude)(f"call{index}", json.loads(step))
