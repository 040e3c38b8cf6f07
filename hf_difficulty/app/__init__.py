"""The Gradio app: the explorer, and what needs Python beside it. It needs no torch."""

from .server import serve_locally, serve_space

__all__ = ["serve_locally", "serve_space"]
