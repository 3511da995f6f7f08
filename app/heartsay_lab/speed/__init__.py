"""Benchmarks of time and resources.

Each of `latency`, `endurance`, `strain`, `wer`, `calls` and `load` is one `heartsay eval` command. The first three
play `clips` through a `pipeline` over a `timed_transport`. The `peer_` modules are the systems that Heartsay is
compared with. `synthetic` is the mode of `latency` that needs no downloads.
"""
