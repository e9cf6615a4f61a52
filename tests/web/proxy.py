"""A reverse proxy that serves a service under a path prefix, and nothing outside it."""

import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/tools/evenhand"


@contextmanager
def behind_a_prefix(port):
    """Gives the address of the home page."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            service = HTTPConnection("127.0.0.1", port)
            service.request(self.command, self.path.removeprefix(PREFIX), body, self.headers)
            answer = service.getresponse()
            with suppress(ConnectionError):  # A page drops the requests that it no longer needs.
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer.read())
            return service.close()

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{PREFIX}/"
        server.shutdown()
