"""What the linters in scripts/lint-deploy cannot know about the deployment files."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from heartsay.config import PREFIX, setting_names

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
STAND_IN = """
import http.server, ssl, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(int(sys.argv[1]) if self.path == "/healthz" else 404)
        self.end_headers()
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
if sys.argv[2:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(flush=True)
server.serve_forever()
"""


def test_every_variable_given_to_heartsay_is_a_setting():
    known = {PREFIX + name.replace(".", "_").upper() for name in setting_names()}
    given = set(re.findall(rf"{PREFIX}\w+", str(SERVICES) + DOCKERFILE))
    assert len(given) > 10
    assert given <= known


def test_ports_are_published_on_loopback_and_no_secret_has_a_default():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    uses = re.findall(r"\$\{(\w+(?:PASSWORD|KEY|SECRET))(..)", str(SERVICES))
    assert {operator for _, operator in uses} == {":?"}

    def make_env():
        printed = subprocess.run([ROOT / "deploy/make-env", "127.0.0.1"], capture_output=True, text=True, check=True)
        return dict(re.findall(r"^(\w+)=(.*)$", printed.stdout, re.MULTILINE))

    first, second = make_env(), make_env()
    assert all(first[name] != second[name] for name, _ in uses)


def test_case_forget_on_servers():
    # Neo4j's image reads "_" as a dot, and "__" as an underscore.
    given = {
        name.replace("_", ".").replace("..", "_").removeprefix("NEO4J."): value
        for name, value in SERVICES["neo4j"]["environment"].items()
    }
    needed = {
        "db.logs.query.enabled": "OFF",
        "db.tx_log.rotation.retention_policy": "keep_none",
        "db.tx_log.rotation.size": "128KiB",
        "db.checkpoint.interval.time": "5m",
    }
    assert needed.items() <= given.items()
    assert all(f"{name}={value}" in (ROOT / "docs/deployment.md").read_text() for name, value in needed.items())


def test_a_gpu_needs_no_libraries_of_its_own():
    assert not re.search("onnxruntime|nvidia-", DOCKERFILE + (ROOT / "scripts/setup").read_text())


@pytest.mark.parametrize(("status", "tls", "exit_code"), [(200, False, 0), (503, False, 1), (200, True, 0)])
def test_the_health_check_finds_a_servers_port(status, tls, exit_code, tmp_path, lacking):
    certificate = [tmp_path / "both.pem"] * tls
    if tls:
        make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=heartsay.test -keyout - -out -"
        openssl = shutil.which("openssl") or lacking("No openssl.")
        certificate[0].write_bytes(subprocess.run([openssl, *make.split()], capture_output=True, check=True).stdout)
    with subprocess.Popen(
        [sys.executable, "-c", STAND_IN, str(status), *certificate], stdout=subprocess.PIPE
    ) as server:
        try:
            server.stdout.readline()
            check = subprocess.run(
                [sys.executable, ROOT / "deploy/healthcheck.py", str(server.pid)], capture_output=True
            )
        finally:
            server.kill()
    assert (check.returncode, check.stderr) == (exit_code, b"")
