"""Typed turns from OpenAI clients: reading a request, and the conversations that answer it."""
