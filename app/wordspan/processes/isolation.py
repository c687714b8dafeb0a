"""A spawned process that runs functions on request, so that a native crash ends nothing else.

It may keep one result as its state, which every later function gets as its first argument.
Messages are pickles with a length in front, over the child's standard input and output. An open
file goes beside them as a descriptor, so that it needs no name and can't be left behind.
"""

import ctypes
import logging
import math
import os
import pickle
import selectors
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import IO, TypeVar, cast

from wordspan.errors import WordspanError
from wordspan.logs import log_to_stderr

log = logging.getLogger(__name__)
T = TypeVar("T")

LENGTH = struct.Struct("!Q")
COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import main; main()")
PR_SET_PDEATHSIG = 1
REMINDER_S, IDLE_S = 60.0, 1.0


class ChildDiedError(WordspanError):
    """The process ended before it answered."""


class ChildHungError(WordspanError):
    """The process was killed at its deadline."""


class ChildFailedError(WordspanError):
    """The call raised something that no user can fix. The child has logged the traceback."""


@dataclass(frozen=True)
class Descriptor:
    """As an argument of a call, it is open in the child until that call returns."""

    fd: int


def run_isolated(function: Callable[[], T], deadline_s: float = math.inf) -> T:
    """Call `function` in a child of its own, and wait. A crash or a hang there raises here."""
    with subprocess.Popen(
        COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(encode_message((function, (), False)))
        process.stdin.flush()
        try:
            _wait_for(process.stdout, deadline_s)
        except BaseException:
            process.kill()  # Stuck with the GIL, it would never notice its pipe close.
            raise
        if (reply := _read_message(process.stdout)) is None:
            raise ChildDiedError(exit_reason(process.pid, process.wait()))
    return cast(T, decode_reply(reply))


def _wait_for(pipe: IO[bytes], deadline_s: float) -> None:
    started = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while not selector.select(min(REMINDER_S, started + deadline_s - time.monotonic())):
            if (waited_s := time.monotonic() - started) >= deadline_s:
                raise ChildHungError(f"It had not finished after {deadline_s:g} s")
            log.info("Still at it, after %.0f s.", waited_s)


def exit_reason(pid: int, status: int) -> str:
    how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
    return f"Process {pid} ended: {how}."


def decode_reply(reply: bytes) -> object:
    result = pickle.loads(reply)
    if isinstance(result, WordspanError):
        raise result
    return result


def _read_message(pipe: IO[bytes]) -> bytes | None:
    header = pipe.read(LENGTH.size)
    return pipe.read(*LENGTH.unpack(header)) if len(header) == LENGTH.size else None


def encode_message(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def main() -> None:
    log_to_stderr()
    if sys.platform == "linux":  # This ends even a child that is stuck with the GIL.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A stray print must not end up among the replies.
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()
    state: list[object] = []
    while True:
        function, args, keep = pickle.loads(_next_request(requests))
        with ExitStack() as received:
            args = [_receive(received) if isinstance(arg, Descriptor) else arg for arg in args]
            reply = attempt(function, *state, *args)
        if keep and not isinstance(reply, WordspanError):
            state, reply = [reply], None
        replies.write(encode_message(reply))
        replies.flush()


def _next_request(requests: SimpleQueue[bytes]) -> bytes:
    try:
        return requests.get(timeout=IDLE_S)
    except Empty:
        # glibc keeps what a long window freed. Under load the next one reuses it.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
        return requests.get()


def _receive(stack: ExitStack) -> Descriptor:
    with socket.socket(fileno=os.dup(int(sys.argv[1]))) as descriptors:
        _, (fd,), *_ = socket.recv_fds(descriptors, 1, 1)
    stack.callback(os.close, fd)
    return Descriptor(fd)


def attempt(function: Callable[..., object], *args: object) -> object:
    """The result, or an error that can be sent to the parent."""
    try:
        return function(*args)
    except WordspanError as error:
        return error
    except Exception as error:
        log.exception("Process %d failed in %r.", os.getpid(), function)
        return ChildFailedError(f"An internal error ({type(error).__name__}); see the log.")


def _read_requests(requests: SimpleQueue[bytes]) -> None:
    """The pipe closes however the parent ends, and the child then ends too, even in mid-call."""
    pipe = os.fdopen(0, "rb")
    while request := _read_message(pipe):
        requests.put(request)
    os._exit(0)
