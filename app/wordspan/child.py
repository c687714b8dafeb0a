"""A spawned process that holds one object, its host, and runs that object's methods on request.

Messages are pickles with a length in front, over the child's standard input and output. An open
file goes beside them as a descriptor, so that it needs no name and can't be left behind.
"""

import asyncio
import ctypes
import logging
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Any, Self, TypeVar, cast

from wordspan.errors import WordspanError
from wordspan.logs import log_to_stderr

log = logging.getLogger(__name__)
Result = TypeVar("Result")

LENGTH = struct.Struct("!Q")
COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import main; main()")
PR_SET_PDEATHSIG = 1


class ChildDiedError(WordspanError):
    """The process ended before it answered."""


class ChildFailedError(WordspanError):
    """The call raised something that no user can mend. The child has logged the traceback."""


@dataclass(frozen=True)
class Descriptor:
    """As an argument of a call, it is open in the child until that call returns."""

    fd: int


class Child:
    def __init__(self, process: asyncio.subprocess.Process, descriptors: socket.socket) -> None:
        self._process, self._descriptors = process, descriptors
        self.pid = process.pid

    @classmethod
    async def spawn(cls) -> Self:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            process = await asyncio.create_subprocess_exec(
                *COMMAND,
                str(theirs.fileno()),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the parent, which lets running work finish.
            )
            return cls(process, ours.dup())

    async def adopt(self, make_host: Callable[[], object]) -> None:
        await self.call(_adopt, make_host)

    async def run(self, function: Callable[[], Result]) -> Result:
        return cast(Result, await self.call(_call, function))

    async def call(self, function: Callable[..., Result], *args: Any) -> Result:
        """Run `function(host, *args)` in the child. One call at a time."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        try:
            for arg in args:
                if isinstance(arg, Descriptor):
                    socket.send_fds(self._descriptors, [b"."], [arg.fd])
            requests.write(_framed((function, args)))
            await requests.drain()
            (length,) = LENGTH.unpack(await replies.readexactly(LENGTH.size))
            reply = await replies.readexactly(length)
        except (ConnectionError, asyncio.IncompleteReadError) as error:
            raise ChildDiedError(await self.ended()) from error
        return cast(Result, _unpickled(reply))

    async def ended(self) -> str:
        """Wait for the process to end, and say how it did."""
        return _obituary(self.pid, await self._process.wait())

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def stop(self) -> None:
        self.kill()
        self._descriptors.close()
        await self._process.communicate()


def run_isolated(function: Callable[[], Result]) -> Result:
    """Call `function` in a child of its own, and wait. A crash there is an exception here."""
    with subprocess.Popen(
        COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(_framed((_call, (function,))))
        process.stdin.flush()
        if (reply := _read_frame(process.stdout)) is None:
            raise ChildDiedError(_obituary(process.pid, process.wait()))
    return cast(Result, _unpickled(reply))


def _obituary(pid: int, status: int) -> str:
    how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
    return f"Process {pid} ended: {how}."


def _unpickled(reply: bytes) -> object:
    result = pickle.loads(reply)
    if isinstance(result, WordspanError):
        raise result
    return result


def _read_frame(pipe: IO[bytes]) -> bytes | None:
    header = pipe.read(LENGTH.size)
    return pipe.read(*LENGTH.unpack(header)) if len(header) == LENGTH.size else None


def _framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def main() -> None:
    log_to_stderr()
    if sys.platform == "linux":  # This ends even a child that is stuck with the GIL.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A stray print must not end up among the replies.
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(os.fdopen(0, "rb"), requests), daemon=True).start()
    host = None
    while True:
        function, args = pickle.loads(requests.get())
        with ExitStack() as received:
            args = [_receive(received) if isinstance(arg, Descriptor) else arg for arg in args]
            reply = _attempt(function, host, *args)
        if function is _adopt and not isinstance(reply, WordspanError):
            host, reply = reply, None
        replies.write(_framed(reply))
        replies.flush()


def _receive(stack: ExitStack) -> Descriptor:
    with socket.socket(fileno=os.dup(int(sys.argv[1]))) as descriptors:
        _, (fd,), *_ = socket.recv_fds(descriptors, 1, 1)
    stack.callback(os.close, fd)
    return Descriptor(fd)


def _call(_: None, function: Callable[[], object]) -> object:
    return function()


def _adopt(_: None, make_host: Callable[[], object]) -> object:
    """As `_call`, but `main` keeps the result as the host."""
    return make_host()


def _attempt(function: Callable[..., object], *args: object) -> object:
    try:
        return function(*args)
    except WordspanError as error:
        return error
    except Exception as error:
        log.exception("Process %d failed in %s", os.getpid(), function.__qualname__)
        return ChildFailedError(f"An internal error ({type(error).__name__}); see the log.")


def _listen(pipe: IO[bytes], requests: SimpleQueue[bytes]) -> None:
    """The pipe closes however the parent ends, and the child then ends too, even in mid-call."""
    while request := _read_frame(pipe):
        requests.put(request)
    os._exit(0)
