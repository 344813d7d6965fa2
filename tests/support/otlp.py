"""An OTLP receiver on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@contextmanager
def otlp_receiver():
    exports = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            exports.append(ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", exports
        server.shutdown()


def exported_spans(exports):
    """Each span, with the name of its service."""
    for batch in (batch for export in list(exports) for batch in export.resource_spans):
        service = next(each.value.string_value for each in batch.resource.attributes if each.key == "service.name")
        yield from ((span, service) for scope in batch.scope_spans for span in scope.spans)
