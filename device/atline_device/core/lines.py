"""Cutting a byte stream into lines, in bounded memory."""


class Lines:
    """Collects bytes, however they are split, and hands out complete lines.

    A line that outgrows `limit` bytes is handed out unfinished, for its parser to reject.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.waiting = 0
        self._pieces: list[bytes] = []

    def feed(self, received: bytes) -> "list[bytes]":
        """The lines that these bytes complete, without their endings or empty ones."""
        self._pieces.append(received)
        self.waiting += len(received)
        if b"\n" not in received and self.waiting <= self.limit:
            return []
        lines = b"".join(self._pieces).split(b"\n")
        self.clear()
        if len(lines[-1]) <= self.limit:
            self._pieces.append(lines.pop())
            self.waiting = len(self._pieces[0])
        return [line.rstrip(b"\r") for line in lines if line not in (b"", b"\r")]

    def clear(self) -> None:
        """Forget the unfinished line."""
        self._pieces = []
        self.waiting = 0
