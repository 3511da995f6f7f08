"""Joins the page's modules into one script, as a request for each took much of the time that the page needs to open.

It knows only the forms that the page uses: `import { a, b } from "./name.js";`, and `export` before a `const`,
a `class` or a `function`. Any other is a syntax error in the browser.
"""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|class|function|async function) (\w+))", re.MULTILINE)


def linked(entry: Path) -> str:
    """Each module runs once, in a scope of its own, in the order that a browser would run them."""
    modules: dict[str, str] = {}

    def read(name: str) -> str:
        source = entry.with_name(name).read_text(encoding="utf-8")
        for _, needed in _IMPORT.findall(source):
            if needed not in modules:
                body = read(needed)
                exports = ", ".join(_EXPORT.findall(body))
                scoped = f"(() => {{\n{_EXPORT.sub('', body)}return {{ {exports} }};\n}})()"
                modules[needed] = f'modules["{needed}"] = {scoped};'
        return _IMPORT.sub(r'const \1 = modules["\2"];', source)

    last = read(entry.name)
    return "\n".join(["const modules = {};", *modules.values(), "{", last, "}"])
