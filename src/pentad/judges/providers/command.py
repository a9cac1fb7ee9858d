"""A program that reads a prompt on standard input and prints its reply. No shell runs."""

import asyncio
import os
import shlex
import signal
import tempfile
from contextlib import suppress
from typing import IO

from pentad.judges.config import JudgeConfig
from pentad.judges.judge import JudgeError
from pentad.judges.prompts import Request
from pentad.judges.providers import Completion, TryAgain, Unusable
from pentad.text.masking import mask

MOST_BYTES = 1 << 20


class Command:
    def __init__(self, config: JudgeConfig) -> None:
        self._arguments = shlex.split(config.model)

    async def complete(self, request: Request) -> Completion:
        with tempfile.TemporaryFile() as prompt, tempfile.TemporaryFile() as complaints:
            prompt.write(f"{request.instructions_with_schema}\n\n{request.material}\n".encode())
            prompt.seek(0)
            status, printed = await self._run(prompt, complaints)
            complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - 300))
            complaint = complaints.read().decode(errors="replace")
        text = printed.decode(errors="replace")
        if status != 0:
            said = " ".join(mask(complaint or text[-300:]).split())
            raise TryAgain(f"exited with status {status}" + (f" ({said})" if said else ""), text)
        return Completion(text)

    async def rest(self) -> None:
        pass

    async def _run(self, prompt: IO[bytes], complaints: IO[bytes]) -> tuple[int, bytes]:
        try:
            process = await asyncio.create_subprocess_exec(
                *self._arguments,
                stdin=prompt,
                stdout=asyncio.subprocess.PIPE,
                stderr=complaints,
                start_new_session=True,  # so that its children can be ended with it
            )
        except OSError as error:
            raise Unusable(f"could not be started ({error.strerror})") from error
        assert process.stdout is not None
        try:
            try:
                start = await process.stdout.readexactly(MOST_BYTES + 1)
            except asyncio.IncompleteReadError as ended:
                return await process.wait(), ended.partial
            raise JudgeError("printed more than 1 MiB", start[:2000].decode(errors="replace"))
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.communicate(), 5)
            raise
