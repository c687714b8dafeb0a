"""The server's end of a child process. `isolation.py` is the other."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar, cast

from wordspan.processes import isolation
from wordspan.processes.isolation import COMMAND, LENGTH, ChildDiedError, Descriptor

T = TypeVar("T")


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

    async def call(self, function: Callable[..., T], *args: Any, keep: bool = False) -> T:
        """One call at a time. With `keep`, the result stays in the child, as its state."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        try:
            for arg in args:
                if isinstance(arg, Descriptor):
                    socket.send_fds(self._descriptors, [b"."], [arg.fd])
            requests.write(isolation.encode_message((function, args, keep)))
            await requests.drain()
            (length,) = LENGTH.unpack(await replies.readexactly(LENGTH.size))
            reply = await replies.readexactly(length)
        except (ConnectionError, asyncio.IncompleteReadError) as error:
            raise ChildDiedError(await self.ended()) from error
        return cast(T, isolation.decode_reply(reply))

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    async def ended(self) -> str:
        """Wait for the process to end, and say how it did."""
        return isolation.exit_reason(self.pid, await self._process.wait())

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def stop(self) -> None:
        self.kill()
        self._descriptors.close()
        await self._process.communicate()


async def call_in_child(function: Callable[..., T], *args: Any) -> T:
    """In a process of its own, which cancelling stops at once."""
    child = await Child.spawn()
    try:
        return await child.call(function, *args)
    finally:
        await child.stop()
