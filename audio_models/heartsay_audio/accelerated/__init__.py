"""Whisper and Piper's network in PyTorch, and what they share with the LLM there: a thread, CUDA graphs and batching.

Everything here runs on any torch device, and needs only torch, NumPy, safetensors and tokenizers.
"""
