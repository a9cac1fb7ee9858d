"""One agent that looks up a shop's schema and writes a query. Its rows decide the grade."""

import re
from pathlib import Path

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import TextMentionTermination
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import FunctionCall
from autogen_core.models import FunctionExecutionResultMessage
from scripted import ScriptedClient

SHOP = Path(__file__).parent / "shop.sql"


async def read_schema() -> str:
    """The statements that create the tables."""
    return "\n".join(line for line in SHOP.read_text().splitlines() if line.startswith("CREATE"))


def team():
    analyst = AssistantAgent(
        "analyst",
        ScriptedClient(_write_query),
        tools=[read_schema],
        max_tool_iterations=2,
        system_message="Read the schema, then write FINAL ANSWER: and one SQLite query.",
    )
    has_query = TextMentionTermination("FINAL ANSWER:")
    return RoundRobinGroupChat([analyst], termination_condition=has_query, max_turns=3)


# What follows stands in for a model. It knows no joins, so one task fails.

_QUERIES = {
    r"How many (\w+) are there": r"SELECT COUNT(id) FROM \1",
    r"Which (\w+) are in (\w+)": r"SELECT name FROM \1 WHERE town = '\2'",
    r"What is the total (\w+) of all (\w+)": r"SELECT SUM(\1) FROM \2",
    r"": "SELECT name FROM customers",
}


def _write_query(messages):
    if not isinstance(messages[-1], FunctionExecutionResultMessage):
        return [FunctionCall("call-1", "{}", "read_schema")]
    for pattern, query in _QUERIES.items():
        if asked := re.match(pattern, messages[1].content):
            return f"FINAL ANSWER: {asked.expand(query)}"
