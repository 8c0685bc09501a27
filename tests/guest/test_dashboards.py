"""The dashboards' queries, in a Prometheus on the host that scrapes an agent in a guest."""

import contextlib
import http.server
import threading

import monitoring
from guest.lab import streams
from guest.lab.product import serve
from guest.lab.profiles import on
from guest.lab.script import play
from harness import wait_for


@contextlib.contextmanager
def relay():
    """A guest has no network, so this serves the `text` that was last fetched from it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.text.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.text = ""
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@on("sapphire_rapids")
def test_every_panel_fills_in_with_hardware(guest, tmp_path):
    agent = serve(guest, "--uncore", "data_read")
    with relay() as server, monitoring.prometheus(tmp_path, server.server_port) as query:
        empty = None

        def is_full():
            nonlocal empty
            play(guest, streams.mixed(guest.spec, 2000))
            server.text = agent.get("/metrics")
            empty = monitoring.empty_panels(query)
            return empty <= {"Watchpoints"}  # which a source with HITM does not set

        with contextlib.suppress(TimeoutError):
            wait_for(is_full, "data", 90)
        assert empty <= {"Watchpoints"}
