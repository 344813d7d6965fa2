"""The ferry company's API, on this machine."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

PAGES = {
    "/ports": {"ports": [{"id": "oban", "name": "Oban"}]},
    "/ports/oban/departures": {"departures": [{"to": "Mull", "time": "09:50"}]},
}


class Api(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200 if self.path in PAGES else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(PAGES.get(self.path, {"error": "No such port."})).encode())


HTTPServer(("127.0.0.1", 8471), Api).serve_forever()
