"""OpenAI's Realtime API, as one more way into a `Call`. Start at `call.py`."""
