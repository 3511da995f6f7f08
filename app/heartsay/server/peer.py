"""Whether a connection on loopback comes from the account of this machine that runs the server."""

import ipaddress
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

End = tuple[str, int]
"""An IP address and a port."""

ROOT = 0


def is_owner(client: End, server: End) -> bool:
    """False if the system cannot say. Root counts, as it can read the data folder anyway."""
    try:
        ends = _plain(client), _plain(server)
    except ValueError:
        return False
    if sys.platform == "linux":
        return _account_of(*ends) in (os.geteuid(), ROOT)
    return ends in _own_connections()


def _plain(end: End) -> End:
    """An IPv6 socket can hold an IPv4 connection, under another spelling of its address."""
    address = ipaddress.ip_address(end[0])
    return str(getattr(address, "ipv4_mapped", None) or address), end[1]


def _account_of(client: End, server: End) -> int | None:
    """Linux lists each socket's account, even that of a sandboxed browser whose open files cannot be listed."""
    port = f":{client[1]:04X} "
    for table in ("tcp", "tcp6"):
        with suppress(OSError), Path("/proc/net", table).open() as rows:
            for row in (each.split() for each in rows if port in each):
                local, remote, account, inode = row[1], row[2], row[7], row[9]
                # A socket that its program has closed has no inode, and may be listed as root's.
                if inode != "0" and (_listed(local), _listed(remote)) == (client, server):
                    return int(account)
    return None


def _listed(field: str) -> End:
    """The address is in hexadecimal words of 32 bits, each in the machine's byte order."""
    words, _, port = field.partition(":")
    packed = b"".join(int(words[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(words), 8))
    return _plain((str(ipaddress.ip_address(packed)), int(port, 16)))


def _own_connections() -> Iterator[tuple[End, End]]:
    account = psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            for each in process.net_connections("tcp") if process.username() == account else ():
                if each.laddr and each.raddr:
                    yield _plain(each.laddr), _plain(each.raddr)
