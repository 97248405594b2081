"""Commanding a run from another process. docs/control-socket.md describes the messages."""

from atline_device.control.connection import FILE_NAME, NotRunning, Server, ask, claim, serving

__all__ = ["FILE_NAME", "NotRunning", "Server", "ask", "claim", "serving"]
