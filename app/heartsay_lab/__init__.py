"""The measurements behind every published figure. Each module is one `heartsay eval` command, or a part of it."""
