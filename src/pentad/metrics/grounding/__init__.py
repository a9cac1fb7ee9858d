"""Whether an answer rests on its sources: citations, claims, verdicts and their figures."""
