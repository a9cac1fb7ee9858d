from pathlib import Path

import pytest

from tests.support.receivers import webhook


@pytest.fixture(autouse=True)
def hook(isolated):
    """The channel `ops`."""
    with webhook() as receiver:
        Path("pentad.toml").write_text(f'[channels.ops]\nurl = "{receiver.url}"\n')
        yield receiver
