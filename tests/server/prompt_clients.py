"""Run with Confident AI's clients installed. Prints what the test holds them to."""

import json
import os
import time
import urllib.request

from confident_ai import ConfidentAI
from deepeval import evaluate
from deepeval.evaluate import compare
from deepeval.metrics import ArenaGEval, ExactMatchMetric
from deepeval.metrics.arena_g_eval.utils import FAKE_NAMES
from deepeval.models import DeepEvalBaseLLM
from deepeval.prompt import ModelSettings, OutputType, Prompt, PromptMessage, Tool
from deepeval.prompt.api import ToolMode
from deepeval.test_case import ArenaTestCase, Contestant, LLMTestCase, SingleTurnParams
from deepeval.tracing import observe, trace_manager, update_current_trace, update_llm_span
from pydantic import BaseModel

URL, KEY = os.environ["CONFIDENT_BASE_URL"], os.environ["CONFIDENT_API_KEY"]


def label(version):
    body, headers = json.dumps({"version": version}).encode(), {"authorization": f"Bearer {KEY}"}
    address = f"{URL}/v2/prompts/support/labels/production"
    request = urllib.request.Request(address, body, headers, method="PUT")
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


@observe(type="llm", model="gpt-4o-mini")
def answer(prompt, output):
    update_llm_span(prompt=prompt)
    update_current_trace(input="Capital?", output=output, expected_output="Lisbon")


first, second = Prompt(alias="support"), Prompt(alias="support")
first.push(text="Answer in one word: {question}")
second.push(text="Answer with a guess: {question}")
assert first.create_version(first.hash) == "00.00.01"

label("00.00.01")
live = Prompt(alias="support")
live.pull(label="production", refresh=1)
assert live.interpolate(question="Why?") == "Answer in one word: Why?"
for _ in range(20):
    answer(live, "Lisbon")  # known by its version
    answer(second, "Porto")  # by its hash alone
answer(Prompt(alias="never pushed", text_template="Hello"), "Lisbon")
label("00.00.02")
deadline = time.monotonic() + 30
while live.version != "00.00.02":
    assert time.monotonic() < deadline, "it was not refreshed"
    time.sleep(0.1)

for prompt, output in ((first, "Lisbon"), (second, "Porto")):
    cases = [
        LLMTestCase(input=f"Capital {n}?", actual_output=output, expected_output="Lisbon")
        for n in range(8)
    ]
    evaluate(cases, [ExactMatchMetric()], hyperparameters={"prompt": prompt})


class Stop(BaseModel):
    town: str
    minutes: float | None = None


class Route(BaseModel):
    stops: list[Stop]
    tags: list[str]


rich = {"output_type": OutputType.SCHEMA, "output_schema": Route}
rich["messages"] = [PromptMessage(role="system", content="Plan {trip}.")]
rich["model_settings"] = ModelSettings(name="gpt-4o", max_tokens=500)
for _ in range(2):
    tool = Tool(name="look", description="Looks.", mode=ToolMode.STRICT, structured_schema=Stop)
    Prompt(alias="team/planner").push(**rich, tools=[tool])
planner = Prompt(alias="team/planner")
planner.pull(refresh=0)
route = planner.output_schema(stops=[{"town": "Faro"}], tags=["a"])
assert (planner.version, route.stops[0].town) == ("00.00.01", "Faro")
assert planner.tools[0].input_schema == tool.input_schema
planner.create_branch("try")
planner.push(messages=[PromptMessage(role="system", content="Plan a {trip}.")])
planner.update_branch("tried")
assert sorted(branch.name for branch in planner.get_branches()) == ["main", "tried"]
planner.pull(refresh=0, branch="tried", default_to_cache=False)
assert planner.version == "00.00.02"
planner.delete_branch()

client = ConfidentAI()
ids = {each.alias: each.id for each in client.prompts.list().prompts}
theirs = client.prompt(prompt_id=ids["team/planner"]).pull(refresh=0)
assert theirs.tools[0].schema_["required"] == ["town"]
assert theirs.push().hash == theirs.list_commits().commits[0].hash
assert [each.version for each in theirs.list_versions().versions] == ["00.00.01", "00.00.02"]
theirs.delete_branch(theirs.update_branch(theirs.create_branch("b").id, "c").id)
support = client.prompt(prompt_id=ids["support"])
assert support.pull(label="production", refresh=0).text.startswith("Answer with a guess")
assert support.pull(version="00.00.01", refresh=0).hash == first.hash
new = client.prompt(alias="greeting")
new.text = "Hello {name}"
new.push()
assert new.create_version().version == "00.00.01"


class Judge(DeepEvalBaseLLM):
    """Contestants have masked names. It picks the one that stands before the short answer."""

    load_model = generate = get_model_name = lambda *_: "judge"

    async def a_generate(self, prompt, **options):
        winner = max(FAKE_NAMES, key=prompt.partition("short!")[0].rfind)
        return json.dumps(
            {"steps": ["Count."], "winner": winner, "reason": "", "rewritten_reason": ""}
        )


contestants = [
    Contestant(
        name=name,
        test_case=LLMTestCase(input="Hi?", actual_output=f"{name}!"),
        hyperparameters={"prompt": prompt},
    )
    for name, prompt in (("short", first), ("long", second))
]
judged = [SingleTurnParams.ACTUAL_OUTPUT]
metric = ArenaGEval(name="Brevity", criteria="Short.", evaluation_params=judged, model=Judge())
assert compare([ArenaTestCase(contestants=contestants)], metric) == {"short": 1}
trace_manager.flush()
