"""A researcher with a search tool, a critic, and a selector that picks who speaks.

Each question takes two searches. The researcher answers after one unless the critic objects, so
the two variants differ only in their critic.
"""

import json
import re
from pathlib import Path

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import MaxMessageTermination, TextMentionTermination
from autogen_agentchat.teams import SelectorGroupChat
from autogen_core import FunctionCall
from autogen_core.models import FunctionExecutionResultMessage
from scripted import ScriptedClient

LIBRARY = json.loads((Path(__file__).parent / "research_library.json").read_text())


async def search(query: str) -> str:
    """Find the passages about a name."""
    found = [{"id": id_, "text": text} for id_, text in LIBRARY.items() if text.startswith(query)]
    return json.dumps(found)


def lenient_team():
    return _team(critic=lambda messages: "APPROVE")


def careful_team():
    return _team(critic=_check_the_answer)


def _team(critic):
    researcher = AssistantAgent(
        "researcher",
        ScriptedClient(_research),
        tools=[search],
        max_tool_iterations=2,
        system_message="Search, cite passages as [id], and end with FINAL ANSWER: and the answer.",
    )
    reviewer = AssistantAgent(
        "critic", ScriptedClient(critic), system_message="Approve an answer, or say what it lacks."
    )
    return SelectorGroupChat(
        [researcher, reviewer],
        ScriptedClient(_select),
        selector_prompt="Who of {participants} speaks next?\n{roles}\n{history}",
        allow_repeated_speaker=True,
        termination_condition=TextMentionTermination("APPROVE") | MaxMessageTermination(8),
    )


# What follows stands in for a model.


def _select(messages):
    speakers = re.findall(r"^(user|researcher|critic):", messages[0].content, re.MULTILINE)
    return "critic" if speakers[-1] == "researcher" else "researcher"


def _research(messages):
    results = [each for each in messages if isinstance(each, FunctionExecutionResultMessage)]
    passages = [found for each in results for found in json.loads(each.content[0].content)]
    names = [passage["text"].rstrip(".").split()[-1] for passage in passages]
    if messages[-1] not in results:
        query = names[-1] if names else re.search(r"\b[A-Z]\w+(?=\?| was)", messages[1].content)[0]
        return [FunctionCall(f"call-{len(results)}", json.dumps({"query": query}), "search")]
    cited = " ".join(f"{passage['text'][:-1]} [{passage['id']}]." for passage in passages)
    return f"{cited}\nFINAL ANSWER: {names[-1]}"


def _check_the_answer(messages):
    if "river" in messages[1].content and "river" not in messages[-1].content:
        return "That is a town, and the question asks for a river. Search again."
    return "APPROVE"
