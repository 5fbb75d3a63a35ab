"""Messages between the harness's own processes, over a private socket pair."""

import pickle
import socket
import struct
from typing import Any

import numpy as np

_HEADER = struct.Struct("!QQ")


def send(channel: socket.socket, message: Any) -> None:
    """Arrays travel beside the pickle, so that large data is never copied into it."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    sizes = np.array([buffer.raw().nbytes for buffer in buffers], np.int64)
    channel.sendall(_HEADER.pack(len(body), sizes.nbytes) + body + sizes.tobytes())
    for buffer in buffers:
        channel.sendall(buffer.raw())


def receive(channel: socket.socket) -> Any:
    """The next message. Its arrays are read-only, and NumPy refuses to make them writable."""
    body, sizes = [_read(channel, size) for size in _HEADER.unpack(_read(channel, _HEADER.size))]
    buffers = [_read(channel, size) for size in np.frombuffer(sizes, np.int64).tolist()]
    return pickle.loads(body, buffers=buffers)


def _read(channel: socket.socket, size: int) -> memoryview:
    # NumPy's allocator asks for huge pages, as it does for the arrays that users fit.
    rest = whole = np.empty(size, np.uint8).data
    while rest.nbytes:
        if not (count := channel.recv_into(rest)):
            raise EOFError
        rest = rest[count:]
    return whole.toreadonly()
