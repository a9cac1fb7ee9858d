"""The demo's help desk in its two versions, and the last steps from its failures to a gate."""

import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.commands import pentad
from tests.support.word_verifier import rule_by_words

AGENTS = """
def new(question, sources):
    return " ".join(f"{fact} [1]." for fact in sources[0]["text"].rstrip(".").split(". "))

def old(question, sources):
    return new(question, sources) + " Every order comes with a free bicycle [1]."
"""


def hold_to_the_gate(told, judge):
    """Runs the commands that pentad gave: two runs, a gate that fails, and one that passes."""
    Path("my_agent.py").write_text(AGENTS)
    judge.respond = rule_by_words
    verifier = ["--verifier", judge.environment["PENTAD_JUDGE"]]
    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^ *(pentad .*)", told)]
    sys.modules.pop("my_agent", None)  # the manual's examples have one too
    with ThreadPoolExecutor(1) as apart:  # from Playwright's event loop
        done = [
            apart.submit(pentad, *words, *verifier * (words[0] == "run")).result()
            for words in commands
        ]
    sys.modules.pop("my_agent", None)
    assert [each.returncode for each in done] == [0, 0, 1, 0], done
