"""Exit 0 if `heartsay serve` or `heartsay room` is healthy: `python healthcheck.py [PID]`.

It asks the ports on which process 1 or its children listen, so it holds for any address, port or certificate.
"""

import http.client
import ssl
import sys
from contextlib import closing, suppress

import psutil

ANSWER_SECONDS = 4
LOCAL = {"0.0.0.0": "127.0.0.1", "127.0.0.1": "127.0.0.1", "::": "::1", "::1": "::1"}


def answers(host: str, port: int, path: str) -> bool:
    """Whether the port answers 200, over HTTP or HTTPS."""
    # The certificate is for a public name, and nothing secret is sent.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    for connection in (
        http.client.HTTPConnection(host, port, timeout=ANSWER_SECONDS),
        http.client.HTTPSConnection(host, port, timeout=ANSWER_SECONDS, context=unverified),
    ):
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.request("GET", path)
            return connection.getresponse().status == http.HTTPStatus.OK
    return False


def is_healthy(process: psutil.Process) -> bool:
    """Whether a port on which the process listens passes its health check."""
    path = "/" if "room" in process.cmdline() else "/healthz"
    listening = [each.laddr for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN]
    # During calls, WebRTC listens on the other interfaces too.
    local = [(LOCAL[host], port) for host, port in listening if host in LOCAL]
    return any(answers(host, port, path) for host, port in local or listening)


if __name__ == "__main__":
    first = psutil.Process(int(sys.argv[1]) if sys.argv[1:] else 1)
    sys.exit(0 if any(map(is_healthy, (first, *first.children()))) else 1)
