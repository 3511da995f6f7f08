"""Which Host and Origin the server answers to. These checks keep other web pages away from it."""

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from heartsay.config import ServerSettings

_AUTHORITY = re.compile(r"(?:(?P<name>[a-z0-9_.-]+)|\[(?P<six>[0-9a-f:.]+)\])(?::[0-9]{1,5})?")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _name_in(authority: str) -> str | None:
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found["name"] or found["six"]).removesuffix(".") if found else None


def is_loopback(name: str) -> bool:
    """Whether a host name or address means this machine alone."""
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"


class Addresses:
    """The hosts and origins that the settings allow."""

    def __init__(self, settings: ServerSettings) -> None:
        self._names = {_name_in(each) or each for each in settings.allowed_hosts}
        self._origins = set(settings.allowed_origins)
        self.on_network = not is_loopback(settings.host)
        self.exposed = self.on_network or not all(map(is_loopback, self._names))
        """Whether other machines are meant to reach the server, directly or through a proxy."""
        if self.on_network:
            machine = socket.gethostname().lower()
            self._names |= {settings.host.lower(), machine, f"{machine.partition('.')[0]}.local"}

    def knows_host(self, host: str) -> bool:
        """Whether to answer this Host. A page can point a name of its own at this server, but not an IP address."""
        if not (name := _name_in(host)):
            return False
        return is_loopback(name) or name in self._names or (self.on_network and _address(name) is not None)

    def lists_origin(self, origin: str) -> bool:
        """Whether the origin is in `server.allowed_origins`."""
        return origin.lower() in self._origins

    def trusts_origin(self, origin: str, host: str) -> bool:
        """Only the server's own pages and the listed ones: another port of this machine is another site."""
        try:
            scheme, authority, *rest = urlsplit(origin.lower())
        except ValueError:
            return False
        port = _USUAL_PORTS.get(scheme)
        own = port and not any(rest) and authority.removesuffix(port) == host.lower().removesuffix(port)
        return bool(own) or self.lists_origin(origin)
