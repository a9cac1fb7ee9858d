"""Check bare pairs of claim and sources, outside any run."""

from collections import Counter
from collections.abc import Sequence

from pentad.model.errors import InputError
from pentad.model.support import Pair, Support
from pentad.verification.examiner import Counted, verifier_for
from pentad.verification.notices import Workload, say_uncalibrated
from pentad.workspace import Workspace


async def verify_pairs(workspace: Workspace, pairs: Sequence[Pair]) -> list[Support]:
    """One answer per pair, from the workspace's verifier. An interrupted check resumes."""
    verifier = verifier_for(workspace)
    if verifier is None:
        raise InputError("The verifier is 'none'. Add --verifier local, or name a judge.")
    workload = Workload(verifier)
    await workload.add(pairs)
    await workload.announce(workspace.progress)
    with workspace.progress.task("Checking claims", len(pairs)) as advance:
        answers = await Counted(verifier, len(pairs), advance).check(pairs)
    uncalibrated = Counter(str(answer.language) for answer in answers if not answer.calibrated)
    say_uncalibrated(workspace.progress, uncalibrated)
    return answers
