"""Modbus TCP: every read is answered from one snapshot, and every other function is refused."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from atline_device.serve import registers
from atline_device.serve.config import Outputs, endpoint
from atline_device.serve.watching import Watcher
from atline_shared import AtlineError

READS = (3, 4)  # Holding and input registers: some PLCs can read only one kind.
ANY_UNIT = 0
SILENCE_S = 600  # A PLC that loses power never closes its connection.


class _Connection(ServerRequestHandler):
    async def handle_request(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None = None) -> None:
        """pymodbus answers some functions by itself, with made-up data or a claim of success."""
        function = pdu.function_code & 0x7F  # The top bit marks a request that it could not read.
        if function in READS:
            await super().handle_request(pdu, addr)
        else:
            refusal = PDUexception(
                pdu.dev_id, function, ExcCodes.ILLEGAL_FUNCTION, transaction_id=pdu.transaction_id
            )
            self.server_send(refusal, addr)

    def pause_writing(self) -> None:
        """The client asks and does not read. Its replies would fill the memory."""
        if isinstance(self.transport, asyncio.WriteTransport):
            self.transport.abort()


class _Server(ModbusTcpServer):
    def callback_new_connection(self) -> ServerRequestHandler:
        return _Connection(self, None, None, None)


async def _listen(config: Outputs, watcher: Watcher, port: int) -> ModbusTcpServer:
    async def answer(
        _function: int, _start: int, _address: int, _count: int, block: list[int], _values: object
    ) -> None:
        low_first = config.modbus_word_order == "low-first"
        block[: registers.SIZE] = registers.block(watcher.now(), config.modbus_values, low_first)

    data = SimData(0, count=registers.SIZE, datatype=DataType.REGISTERS, readonly=True)
    device = SimDevice(ANY_UNIT, [data], action=answer)
    server = _Server(device, address=(config.modbus_bind, port), max_silence=SILENCE_S)
    if not await server.listen():
        raise AtlineError(
            f"cannot serve Modbus on {endpoint(config.modbus_bind, port)}: the port is in use or "
            "privileged, or the address is not this device's. Change --modbus or --modbus-bind."
        )
    return server


@contextmanager
def serving(config: Outputs, watcher: Watcher) -> Iterator[tuple[str, threading.Thread]]:
    assert config.modbus
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # Any client could fill the log.
    with closing(asyncio.new_event_loop()) as loop:
        server = loop.run_until_complete(_listen(config, watcher, config.modbus))
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield f"Modbus: {endpoint(config.modbus_bind, config.modbus)}", thread
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.run_until_complete(server.shutdown())
            loop.run_until_complete(asyncio.sleep(0))  # The connections' timers end.
