"""A stand-in for BlueOS, after its source: the helper's discovery, its nginx route, and its MAVLink TCP server.

There is no container. The Dockerfile's binds become folders, and its entry point a process, all on loopback.
"""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from waiting import TIMEOUT, wait_until

DOCKERFILE = (Path(__file__).parents[1] / "blueos/Dockerfile").read_text().replace("\\\n", "")
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
# As in core/tools/nginx/nginx.conf, and the route that core/services/helper/main.py writes for an extension.
_NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {}
http {
    access_log off;
    client_max_body_size 2G;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:FRONT;
        add_header Access-Control-Allow-Origin *;
        location / { default_type text/html; return 200 "<title>BlueOS</title>"; }
        location ~* \\.html$ { return 404; }
        location /extensionv2/NAME/ {
            proxy_pass http://127.0.0.1:BACK/;
            proxy_set_header Host $http_host;  # BlueOS has $host, which is the same on its port 80
            proxy_set_header X-Real-IP $remote_addr;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
            proxy_set_header X-Forwarded-Proto $scheme;
        }
    }
}
"""


def labels():
    pairs = (pair for line in re.findall(r"(?m)^LABEL (.*)", DOCKERFILE) for pair in shlex.split(line))
    return dict(pair.split("=", 1) for pair in pairs)


def get(url, timeout=TIMEOUT):
    return build_opener(ProxyHandler({})).open(url, timeout=timeout)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Router:
    """The "Internal Link" endpoint: it passes the autopilot's packets to its client, and keeps what comes back."""

    def __init__(self):
        self._server, self._client, self.received = socket.create_server(("127.0.0.1", 0)), None, b""
        self.address = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with suppress(OSError):
            while True:
                with self._server.accept()[0] as self._client, suppress(ConnectionError):
                    while data := self._client.recv(4096):
                        self.received += data
                self._client = None

    def send(self, packets):
        wait_until(lambda: self._client).sendall(b"".join(packets))

    def hang_up(self):
        wait_until(lambda: self._client is None)

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()


class BlueOS:
    def __init__(self, root):
        self.root, self.router, self.port = root, Router(), _free_port()
        self._nginx = self.extension = None
        binds = (bind.split(":") for bind in json.loads(labels()["permissions"])["HostConfig"]["Binds"])
        self.folders = {inside: root / outside.lstrip("/") for outside, inside, _ in binds}
        for folder in self.folders.values():
            folder.mkdir(parents=True)

    def start_extension(self):
        """Run the image's entry point, without the packages that 32-bit ARM lacks."""
        _, _, module = json.loads(re.search(r"(?m)^ENTRYPOINT (.*)", DOCKERFILE)[1])
        for package in ("polars", "scipy", "sklearn"):
            (absent := self.root / "absent" / package).mkdir(parents=True, exist_ok=True)
            (absent / "__init__.py").write_text(f"raise ModuleNotFoundError(name={package!r})")
        settings = {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(self.root / "absent"), os.environ.get("PYTHONPATH")])),
            "KEELWATCH_SOURCE": self.router.address,
            "KEELWATCH_LISTEN": f"127.0.0.1:{self.port}",
            "KEELWATCH_FOLDER": str(self.folders["/data"]),
            "KEELWATCH_LOGS": str(self.folders["/logs"]),
        }
        command = [sys.executable, "-m", module]
        self.extension = subprocess.Popen(command, env=os.environ | settings, cwd=self.root, start_new_session=True)
        wait_until(lambda: self.extension.poll() is not None or _is_open(self.port))
        assert self.extension.poll() is None

    def cut_power(self):
        os.killpg(self.extension.pid, signal.SIGKILL)
        self.extension.wait()
        self.router.hang_up()

    def discover(self):
        """What the helper does on finding a new port. Gives the service's metadata, and sets `url`."""
        direct = f"http://127.0.0.1:{self.port}"
        assert re.search(r"<title>.*Keelwatch", get(f"{direct}/").read().decode())
        metadata, front = json.load(get(f"{direct}/register_service")), _free_port()
        required = "name", "description", "icon", "company", "version", "webpage", "api"
        assert all(isinstance(metadata[key], str) for key in required)
        name = re.sub(r"[^a-z0-9]", "", metadata["name"].lower())
        conf = _NGINX_CONF.replace("FRONT", str(front)).replace("BACK", str(self.port)).replace("NAME", name)
        (self.root / "nginx.conf").write_text(conf)
        self._nginx = subprocess.Popen([NGINX, "-p", self.root, "-c", "nginx.conf", "-e", "stderr"])
        wait_until(lambda: _is_open(front))
        self.front = f"http://127.0.0.1:{front}"
        self.url = f"{self.front}/extensionv2/{name}" if metadata["works_in_relative_paths"] else direct
        return metadata

    def status(self):
        return json.load(get(f"{self.url}/live/status.json"))

    def close(self):
        if self.extension and self.extension.poll() is None:
            self.cut_power()
        if self._nginx:
            self._nginx.kill()
            self._nginx.wait()
        self.router.close()
