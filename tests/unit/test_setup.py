"""What scripts/setup and the packaging promise before anything is installed."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


@pytest.mark.parametrize("minor", [10, 11, 14, 15])
def test_case_new_python(minor, tmp_path):
    """Set-up and requires-python take the same versions, and livekit-agents installs on all of them."""
    (tmp_path / "scripts").mkdir()
    for name in ("scripts/setup", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    # It answers the version check as that version, and cannot make an environment, so set-up stops there.
    pretend = f"import sys; sys.version_info = (3, {minor}, 1); exec(sys.argv[1])"
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\n[ "$1" = -c ] && exec "{sys.executable}" -c "{pretend}" "$2"\n')
    python.chmod(0o700)
    environment = os.environ | {"PYTHON": str(python)}
    done = subprocess.run([tmp_path / "scripts/setup"], env=environment, capture_output=True, text=True)
    allowed = f"3.{minor}.1" in SpecifierSet(PROJECT["requires-python"])
    assert done.returncode == 2
    assert ("cannot make a virtual environment" if allowed else "is not Python 3.11 to 3.14") in done.stderr
    assert not allowed or f"3.{minor}.1" in SpecifierSet(metadata("livekit-agents")["Requires-Python"])


def test_every_library_that_set_up_installs_is_pinned():
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().split())
    extras = PROJECT["optional-dependencies"]
    direct = map(Requirement, PROJECT["dependencies"] + extras["lab"] + extras["servers"] + extras["dev"])
    waiting, seen = [each for each in direct if each.name != "heartsay"], set()
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        assert pins[name] in wanted.specifier, wanted
        if (key := (name, *sorted(wanted.extras))) in seen:
            continue
        seen.add(key)
        for each in map(Requirement, metadata(name).get_all("Requires-Dist", [])):
            if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in wanted.extras or [""]):
                waiting.append(each)
    assert len(seen) > len(PROJECT["dependencies"])
