"""A stand-in for the model hub on loopback, which serves one folder under any name."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refuses = self.breaks_off = False
        self.paths = []
        self.finish_weights = threading.Event()  # until set, the weights stop halfway
        self.finish_weights.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.finish_weights.set()
        self.shutdown()
        super().__exit__(*error)


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        if self.server.refuses or "/resolve/" not in self.path:
            self.send_error(403)
            return b""
        revision, name = self.path.split("/")[-2:]
        data = (self.server.folder / name).read_bytes()
        self.send_response(200)
        self.send_header("X-Repo-Commit", revision if len(revision) == 40 else "c" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data

    def do_GET(self):
        if self.server.breaks_off and "Range" in self.headers:
            return
        data = self.do_HEAD()
        self.wfile.write(data[: len(data) // 2])
        if self.path.endswith(".safetensors"):
            self.server.finish_weights.wait()
            if self.server.breaks_off:
                return
        self.wfile.write(data[len(data) // 2 :])

    def log_message(self, *_):
        pass
