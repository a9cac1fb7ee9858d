"""Runs for the tests of pages. Their verdicts come with them, so no model is loaded."""

import re
from html import unescape

from tests.support.boards import called, said

TRUE, FALSE = "The Lumen Bridge crosses the Arve.", "It was opened by a king in 1911."
SOURCES = [{"id": "d1", "text": TRUE}, {"id": "d2", "text": "The bridge is painted green."}]


def verdict(text, cited, supported):
    meta = {"claim_id": cited, "claim_text": text, "cited_ids": [cited], "supported": supported}
    return {"message_type": "evaluator_score", "agent_name": "verifier", "eval_meta": meta}


def cited_run(task, second_is_supported=False, **more):
    output = f"{TRUE[:-1]} [d1]. {FALSE[:-1]} [d2].\nFINAL ANSWER: 1911"
    events = [*called("search", "a page"), said("solver", output), said("critic", "APPROVE")]
    events += [verdict(TRUE, "d1", True), verdict(FALSE, "d2", second_is_supported)]
    row = {"task_id": task, "input": "When did the bridge open?", "output": output}
    return row | {"expected": "1911", "sources": SOURCES, "events": events} | more


def links(reply, start="/"):
    assert reply.status_code == 200, reply.text[-600:]
    found = map(unescape, re.findall(r'href="([^"#]+)', reply.text.partition("<main")[2]))
    return list(dict.fromkeys(link for link in found if link.startswith(start)))
