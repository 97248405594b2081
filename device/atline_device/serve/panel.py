"""The panel's web server: one page, the state that it shows, and the operator's commands."""

import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask, Response, jsonify, request
from waitress.server import create_server
from werkzeug.exceptions import BadRequest, Conflict, HTTPException

from atline_device import control
from atline_device.core.events import (
    ACKNOWLEDGE,
    BACKGROUND,
    CHECK,
    DARK,
    MEASURE,
    REFUSED,
    STOP,
    WHITE,
)
from atline_device.serve import guidance, view
from atline_device.serve.config import Outputs, endpoint
from atline_device.serve.guard import HEADERS, Guard
from atline_device.serve.watching import Watcher
from atline_shared import AtlineError

# Installing, adjusting and setting the check sample are the chemist's, and stay off the screen.
COMMANDS = (MEASURE, CHECK, DARK, WHITE, BACKGROUND, STOP, ACKNOWLEDGE, "name", "select")
FIELDS = ("command", "sample", "product", "operator")
MAX_BODY, MAX_HEADERS = 4096, 16384  # bytes; a command has a few hundred
COMMAND_S, IDLE_S = 600, 10  # A head may measure for ten minutes.
THREADS, COMMAND_THREADS = 6, 3  # A command may wait long, and must leave threads for the state.


def _order() -> dict[str, str]:
    try:
        order = request.get_json()  # Only as application/json, which no other site's form can send.
    except RecursionError:
        order = None
    if not isinstance(order, dict) or order.get("command") not in COMMANDS:
        raise BadRequest(f"Send a JSON object whose command is one of: {', '.join(COMMANDS)}.")
    if not all(key in FIELDS and isinstance(value, str) for key, value in order.items()):
        raise BadRequest(f"Send only text, under these keys: {', '.join(FIELDS)}.")
    if order["command"] == "select" and not order.get("product"):
        raise BadRequest("Name the product.")
    return order


def application(config: Outputs, watcher: Watcher) -> Flask:
    app = Flask(__name__, static_folder="page", static_url_path="/page")
    app.before_request(Guard(config).admit)
    free_threads = threading.Semaphore(COMMAND_THREADS)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/state")
    def state() -> Response:
        return jsonify(view.of(watcher.now()))

    @app.post("/command")
    def command() -> Response:
        order, status = _order(), watcher.now().status
        # A browser gives up before a long count ends, so the page follows it in the state.
        wait = not (status and status["counter"] and status["trigger"] == "command")
        if not free_threads.acquire(blocking=False):
            raise Conflict("The analyser is busy. Try again in a moment.")
        try:
            reply = control.ask(config.data, {**order, "wait": wait}, COMMAND_S)
        except AtlineError as error:
            raise Conflict(guidance.plain(str(error))) from None
        finally:
            free_threads.release()
        if "note" in reply and reply["note"]["kind"] == REFUSED:
            raise Conflict(guidance.plain(reply["note"]["message"]))
        watcher.refresh()  # Or the page would show the result before this one as its answer.
        return jsonify(reply)

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[Response, int, list[tuple[str, str]]]:
        headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
        return jsonify(error=error.description), error.code or 500, headers

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.make_sequence()  # Or a client that never reads would hold our files open.
        return response

    return app


@contextmanager
def serving(config: Outputs, watcher: Watcher) -> Iterator[tuple[str, threading.Thread]]:
    assert config.panel
    app, where = application(config, watcher), endpoint(config.panel_bind, config.panel)
    family = socket.AF_INET6 if ":" in config.panel_bind else socket.AF_INET
    try:
        listener = socket.create_server((config.panel_bind, config.panel), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise AtlineError(
            f"cannot serve the panel on {where} ({cause}). Change --panel or --panel-bind."
        ) from None
    if sys.platform == "linux":  # Waitress waits for ever on a client that has stopped reading.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * IDLE_S)
    logging.getLogger("waitress").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        max_request_body_size=MAX_BODY,
        max_request_header_size=MAX_HEADERS,
        connection_limit=400,
        channel_timeout=IDLE_S,
        log_socket_errors=False,
        cleanup_interval=2,
        ident="atline",
    )
    thread = threading.Thread(target=server.run, daemon=True)  # It holds nothing to put away.
    thread.start()
    yield f"Panel: http://{where}/", thread
