"""The real local verifier, for tests that need it."""

import asyncio

from pentad.judges.entailment.local import LocalVerifier
from pentad.model.errors import VerifierUnavailable
from pentad.model.support import Pair
from tests.support.needs import absent

_SAMPLES = {"en": "It is open.", "ko": "문이 열려 있다."}


def real_verifier(*languages):
    """The default verifier, with the models of these languages (English if none) loaded."""
    verifier = LocalVerifier()
    samples = [_SAMPLES[language] for language in languages or ["en"]]
    try:
        asyncio.run(verifier.check([Pair(sample, (sample,)) for sample in samples]))
    except VerifierUnavailable as error:
        absent(str(error))
    return verifier
