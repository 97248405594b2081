"""A serial server, raw or RFC 2217, whose instrument prints a line for each P that it is sent."""

import socket
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import serial.rfc2217


def serve(client, telnet):
    with client, suppress(OSError):
        if telnet:
            wire = SimpleNamespace(write=client.sendall)
            manager = serial.rfc2217.PortManager(serial.serial_for_url("loop://"), wire)
        while data := client.recv(999):
            data = b"".join(manager.filter(data)) if telnet else data
            client.sendall(b"0.25,1.5\r\n" * data.count(b"P"))


if __name__ == "__main__":
    scheme, host, port = sys.argv[1:]
    with socket.create_server((host, int(port))) as listener:
        print("listening", flush=True)
        while True:
            arguments = (listener.accept()[0], scheme == "rfc2217")
            threading.Thread(target=serve, args=arguments, daemon=True).start()
