"""The log of a process that runs for long."""

import logging
import os

from pentad.text.masking import MASK, mask
from pentad.text.terminal import printable


class _MaskingFormatter(logging.Formatter):
    def __init__(self, secret: str) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        # A key of the operator's own choosing has no shape that the masker knows. A very short
        # one would be given away by the words that it blotted out.
        self._secret = secret if len(secret) >= 8 else None

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        return printable(mask(text.replace(self._secret, MASK) if self._secret else text))


def log_to_stderr() -> None:
    """pentad's own notices, and only the warnings of libraries, with secrets masked."""
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter(os.environ.get("PENTAD_API_KEY", "").strip()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("pentad").setLevel(logging.INFO)
