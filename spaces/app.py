"""The Space's launcher. It opens on the audit in the folder beside it."""

from pathlib import Path

from hf_difficulty.app import serve_space

if __name__ == "__main__":
    serve_space(Path(__file__).with_name("audit"))
