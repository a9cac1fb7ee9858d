"""One AutoGen team on a small model and on a large one. They borrow real names for their prices."""

import re
import time

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import SourceMatchTermination
from autogen_agentchat.teams import RoundRobinGroupChat
from loopback import LoopbackClient

SMALL, LARGE = "gpt-4.1-mini", "gpt-4.1"
TABLES = "\n".join(f"{a} times {b} is {a * b}." for a in range(1, 13) for b in range(1, 13))


def small():
    return _team(SMALL)


def large():
    return _team(LARGE)


def _team(model):
    solver = AssistantAgent(
        "solver",
        LoopbackClient(model, _multiply),
        system_message=f"{TABLES}\nOnly if you are sure, end with FINAL ANSWER: and the number.",
    )
    return RoundRobinGroupChat([solver], termination_condition=SourceMatchTermination(["solver"]))


# What follows stands in for the models. The small one guesses beyond its tables.


def _multiply(model, question):
    a, b = map(int, re.findall(r"\d+", question))
    time.sleep(0.1 if model == LARGE else 0.01)
    if model == SMALL and max(a, b) > 12:
        return f"Maybe {round(a * b, -1)}"
    return f"FINAL ANSWER: {a * b}"
