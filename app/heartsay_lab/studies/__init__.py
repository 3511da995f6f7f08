"""Studies with a simulated person and an LLM judge: `ab` and `es_memeval`. Each runs by its `run` function."""
