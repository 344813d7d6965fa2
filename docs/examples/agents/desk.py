"""Serves a tiny agent in the form of OpenAI's chat API, while it runs a command with $DESK_URL."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class Desk(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        reply = {"role": "assistant", "content": f"You asked for: {messages[0]['content']}"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": reply}]}).encode())


server = HTTPServer(("127.0.0.1", 0), Desk)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}/v1/chat/completions"
sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"DESK_URL": url}).returncode)
