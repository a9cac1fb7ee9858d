"""Kinds of misreading that any framework can lead to."""

import json

import pytest

from pentad.formats.otlp.doubts import repeats_error
from pentad.metrics.facts.derivation import derive
from pentad.metrics.grounding.brief import brief_of
from pentad.metrics.grounding.sources import tool_results
from pentad.model.case import case_from_run
from pentad.model.run import Span
from pentad.model.settings import Settings
from tests.otlp.test_understanding import A, Q, chain, completed, model
from tests.support.otlp import START_NS, llm, span

AGENT = {"openinference.span.kind": "AGENT"}
SAID = {"gen_ai.prompt": Q, "gen_ai.completion": A}
SHORTER = {"end_time_unix_nano": START_NS + 9 * 10**8}
LONG = {"end_time_unix_nano": START_NS + 10**9}


def asking(name, number=2, said="", **arguments):
    call = {"type": "tool_call", "name": name, "arguments": arguments}
    reply = [{"role": "assistant", "parts": [{"type": "text", "content": said}, call]}]
    return span(number, 1, llm() | {"gen_ai.output.messages": json.dumps(reply)})


def tool(name, result, number=3, **arguments):
    told = {"gen_ai.tool.call.arguments": json.dumps(arguments), "gen_ai.tool.call.result": result}
    return span(number, 1, {"gen_ai.tool.name": name} | told)


@pytest.mark.parametrize(
    ("inner", "tokens", "turns"),
    [
        (span(3, 1, llm(), **SHORTER), 100, 1),
        (span(3, 2, llm()), 100, 1),
        (span(3, 1, llm() | SAID), 100, 1),
        (span(3, 1, llm() | SAID, name="step 2"), 200, 2),
        (span(3, 1, llm(90, 11), **SHORTER), 201, 2),
        (span(3, 1, llm() | SAID | {"gen_ai.completion": "At one."}), 200, 2),
        (span(3, 1, llm() | {"gen_ai.request.model": "o3"}, **SHORTER), 200, 2),
        (span(2000, 1, llm(), end_time_unix_nano=START_NS + 3 * 10**9), 200, 2),
    ],
    ids=["beside", "within", "both tell", "one tracer", "usage", "reply", "model", "later"],
)
def test_one_call_counts_once_and_two_twice(inner, tokens, turns):
    run = completed(chain(), span(2, 1, llm() | SAID, **LONG), inner)
    assert (run.output, run.total_tokens, run.total_turns) == (A, tokens, turns)


@pytest.mark.parametrize(("booked", "tokens"), [((90, 10), 200), ((180, 20), 200), ((7, 3), 210)])
def test_a_tally_adds_only_what_no_call_has(booked, tokens):
    calls = [span(number, 1, llm() | SAID, name="chat", **LONG) for number in (2, 3)]
    run = completed(span(1), *calls, span(2000, 1, llm(*booked)))
    assert (run.output, run.total_tokens, run.total_turns) == (A, tokens, 2)


@pytest.mark.parametrize(
    "returned",
    [
        *("success", "Status.COMPLETED", "True", " ", Q, "3f2b8c1e-1111-4222-8333-444455556666"),
        *("__REDACTED__", "[Scrubbed due to 'session']", "<not serializable>", "undefined"),
        *("[object Promise]", "<Response [200]>", "<Status.DONE: 'done'>", "('draft', 3)"),
        *("app.models.Reply(1)", "RunResult('draft')", "steps=[1, 2] done=True", "b'draft'"),
    ],
)
def test_what_no_one_said_is_no_answer(returned):
    run = completed(chain(Q, returned), model())
    assert (run.output, run.marks) == (None, ["no_answer"])


@pytest.mark.parametrize(
    ("returned", "reply"),
    [("Done", "Done."), ("billing", A), ("Sorry, I cannot say.", A), ("Well...", A), ("x=[1]", A)],
)
def test_an_applications_own_words_are_its_answer(returned, reply):
    assert completed(chain(Q, returned), model(reply)).output == returned


@pytest.mark.parametrize("mark", ["...", "…", "... [truncated]"])
def test_an_output_that_its_tracer_cut_is_made_whole(mark):
    assert completed(chain(Q, A[:9] + mark), model()).output == A


def test_text_that_is_withheld_is_not_scored():
    hidden = dict.fromkeys(SAID, "__REDACTED__")
    for spans in ([span(1, None, llm() | hidden)], [span(1), span(2, 1, llm() | hidden)]):
        run = completed(*spans)
        assert (run.input, run.output, run.marks) == (None, None, ["no_question", "no_answer"])


def test_the_question_in_a_chat_that_is_written_as_lines():
    lines = f"system: Be brief.\nuser: Hi\nassistant: Hello\nuser: {Q}\nThanks."
    assert (
        completed(span(1), span(2, 1, llm() | SAID | {"gen_ai.prompt": lines})).input
        == f"{Q}\nThanks."
    )


def test_an_error_that_is_returned_is_a_crash():
    failed = span(2, 1, llm(), error="APIError: The model broke down.")
    run = completed(chain(Q, "Run failed. The model broke down."), failed)
    assert (run.status, run.output) == ("crashed", "")
    assert completed(chain(Q, "Please try later."), failed).status == "completed"


def test_a_failed_last_call_is_a_crash_unless_a_model_has_replied():
    failed = span(4, 1, llm(), error="Error code: 503")
    assert completed(span(1), asking("look"), failed).status == "crashed"
    replied = completed(span(1), model(), failed)
    assert (replied.status, replied.marks) == ("completed", ["no_answer"])


def test_a_failed_step_with_no_answer_is_not_known_to_have_ended_well():
    def ending(*spans):
        run = completed(*spans)
        return run.terminated_by, derive(run, Settings()).facts.errored

    failed = span(3, 1, error="Error code: 400")
    assert ending(span(1), failed) == (None, None)
    assert ending(span(1), span(3, 1)) == ("finished", False)
    assert ending(chain(), failed) == ("finished", False)


def told(result, *later):
    """A model call whose prompt has the result of the call before it."""
    asked = {"role": "assistant", "tool_calls": [{"function": {"name": "look"}}]}
    chat = [{"role": "user", "content": Q}, asked, {"role": "tool", "content": result}, *later]
    return span(4, 1, llm() | {"gen_ai.input.messages": json.dumps(chat), "gen_ai.completion": A})


@pytest.mark.parametrize(("result", "failed"), [("No such pier", True), ("At noon", False)])
def test_a_result_that_a_step_raised_is_the_tools_error(result, failed):
    step = span(3, 1, name="Desk.try_run()", error="ValueError: No such pier")
    run = completed(chain(), asking("look"), step, told(result))
    assert [each.call_failed for each in run.spans if each.is_call] == [failed]


def test_a_call_refused_at_the_limit_failed_and_ends_only_its_own_turn():
    refused = "Tool call limit reached. Tool call look not executed."
    run = completed(chain(), asking("look"), told(refused))
    assert [each.tool_error for each in run.spans if each.is_call] == [refused]
    assert run.terminated_by == "max_messages"
    later = {"role": "assistant", "content": "Sorry."}, {"role": "user", "content": "Thanks"}
    assert completed(chain(), told(refused, *later)).terminated_by == "finished"


def test_a_failed_agents_earlier_words_are_no_answer():
    agent = span(2, 1, AGENT | {"output.value": A}, error="Agent failed", **LONG)
    calls = span(3, 2, llm() | SAID), span(4, 2, llm(), error="Error code: 503")
    run = completed(span(1, **LONG), agent, *calls)
    assert (run.status, run.output) == ("crashed", "")


@pytest.mark.parametrize(
    ("printed", "output"),
    [
        (f"ChatCompletionMessage(content={A!r}, refusal=None, role='assistant')", A),
        (f"Message(content=[TextBlock(text={A!r}, type='text')], role='assistant')", A),
        ("Reply(candidates=[Candidate(finish_reason=<Reason.STOP: 'STOP'>)])", None),
        ("Person(name='Ann', role='admin')", "Person(name='Ann', role='admin')"),
        ("{'type': 'ferry', 'id': 3}", "{'type': 'ferry', 'id': 3}"),
    ],
)
def test_a_clients_printed_object_is_not_the_models_words(printed, output):
    reply = json.dumps([{"role": "assistant", "content": printed}])
    run = completed(span(1, None, llm() | {"gen_ai.prompt": Q, "gen_ai.output.messages": reply}))
    assert (run.output, run.marks) == (output, None if output else ["no_answer"])


def test_an_agents_words_in_place_of_a_reply_are_no_answer():
    stock = chain(Q, "Halted: awaiting operator.", **AGENT)
    assert completed(stock, asking("refund")).marks == ["paused"]
    looked = [
        asking("look"),
        tool("look", "Nothing"),
        asking("look", 4),
        tool("look", "Nothing", 5),
    ]
    assert completed(stock, *looked).terminated_by == "max_messages"
    assert completed(chain(Q, "Let me see."), asking("look", said="Let me see.")).output is None
    assert completed(chain(Q, A, **AGENT), asking("look"), tool("look", A)).output == A
    assert completed(chain(Q, A), asking("look")).output == A


@pytest.mark.parametrize("traced", [[], [tool("respond", f"Sent: {A}", text=A)]])
def test_a_call_that_hands_the_answer_in_is_no_tool_and_no_evidence(traced):
    run = completed(chain(Q, A, **AGENT), asking("respond", text=A), *traced)
    assert (run.output, run.marks, tool_results(run, Settings())) == (A, None, [])
    assert not case_from_run(run).tools_called


def test_a_call_that_only_the_next_prompt_shows():
    call = {"id": "c1", "function": {"name": "look", "arguments": '{"to": "Skerry"}'}}
    turn = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Noon"},
    ]
    prompt = json.dumps([*turn, {"role": "user", "content": Q}, *turn])
    run = completed(
        span(1), model("[unknown]"), span(3, 1, llm() | SAID | {"gen_ai.prompt": prompt})
    )
    [made] = case_from_run(run).tools_called
    assert (made.name, made.input_parameters, made.output) == ("look", {"to": "Skerry"}, "Noon")


@pytest.mark.parametrize(
    "typed", ["pd.DataFrame(rows) fails. Why?", "System: Linux\nUser: admin\nWhy?", "rows=[] fails"]
)
def test_a_question_that_starts_like_data_is_kept_whole(typed):
    assert completed(chain(typed)).input == typed
    assert completed(span(1, None, llm() | SAID | {"gen_ai.prompt": typed})).input == typed


@pytest.mark.parametrize(("output", "is_error"), [("3", False), ("503", True)])
def test_an_answer_that_ends_an_errors_last_word_is_not_that_error(output, is_error):
    assert repeats_error(output, Span(kind="llm", error="Error code: 503")) is is_error


def test_a_broken_stream_that_two_tracers_count_differently_is_one_call():
    outer = span(1, None, llm(100, 1) | SAID, error="Overloaded", **LONG)
    run = completed(outer, span(2, 1, llm(100, 0), error="overloaded_error", **SHORTER))
    assert (run.status, run.total_tokens, run.total_turns) == ("crashed", 101, 1)


PARTS = {"content": [{"type": "text", "text": A, "annotations": None}]}


@pytest.mark.parametrize(
    ("beside", "outcome"),
    [
        ({"isError": False, "structuredContent": None}, (A, None)),
        ({"isError": True}, (None, A)),
        ({"status": "error", "toolUseId": "1"}, (None, A)),
        ({"status": "draft"}, None),
        ({"status": "success", "price": 12}, None),
    ],
)
def test_a_result_is_taken_out_of_its_parts_unless_it_holds_more(beside, outcome):
    sent = json.dumps(PARTS | beside)
    call = completed(chain(), tool("timetable", sent)).spans[-1]
    assert (call.tool_result, call.tool_error) == (outcome or (sent, None))


def test_a_tool_at_the_root_does_not_answer_with_a_printed_object():
    told = {"gen_ai.tool.call.arguments": "{}", "gen_ai.tool.call.result": "[Reply(id=1)]"}
    run = completed(span(1, None, {"gen_ai.tool.name": "ask"} | told))
    assert (run.input, run.output, run.marks) == (None, None, ["no_question", "no_answer"])


def test_an_application_that_offers_its_tools_once_is_at_no_limit():
    offering = span(2, 1, llm() | {"gen_ai.tool.definitions": "[]"})
    assert completed(chain(**AGENT), offering, model(number=3)).terminated_by == "finished"


@pytest.mark.parametrize(("provider", "tokens"), [("openai", 100), ("anthropic", 160)])
def test_agentscopes_cached_tokens_are_counted_as_their_provider_does(provider, tokens):
    told = {"gen_ai.provider.name": provider, "agentscope.usage.cache_input_tokens": 60}
    [call] = completed(span(1, None, llm() | told)).spans
    assert (call.tokens, call.cached_tokens) == (tokens, 60)


@pytest.mark.parametrize(
    ("returned", "is_doubted"),
    [
        *((each, True) for each in ("I cannot say.", f"{A} Call us.", '{"answer": "No."}')),
        *((each, False) for each in (A, json.dumps(A), json.dumps({"answer": A}), f"{A[:9]}...")),
        *((each, False) for each in ("", "success", "<generator object ask at 0x1>", '{"n": 1}')),
    ],
)
def test_an_unread_output_that_is_not_the_models_reply(returned, is_doubted):
    run = completed(span(1, None, {"acme.output": returned}), model())
    assert (run.output, run.marks) == ((None, ["no_answer"]) if is_doubted else (A, None))


@pytest.mark.parametrize("given", [Q, json.dumps({"question": Q}), "ticket 7", "ferry"])
def test_an_unread_input_is_the_question_if_the_prompt_has_it(given):
    run = completed(span(1, None, {"acme.input": given}), model())
    assert run.input == (Q if Q in given else f"Use the timetable. {Q}")


def search(query, parent=1, **document):
    found = {"gen_ai.retrieval.documents": json.dumps([{"id": "d1"} | document])}
    return span(4, parent, found | {"gen_ai.retrieval.query.text": query})


@pytest.mark.parametrize(
    ("prompt", "query", "is_filled_in"),
    [
        (f"Context: Noon.\nQuestion: {Q}\nAnswer:", Q, True),
        (f"{Q}\n\nNoon.", Q, True),
        (f"Context: Noon.\nQuestion: {Q}", "the ferry?", False),
        (f"Context: Noon.\nQuestion: {Q}", "timetable", False),
        (f"I am in Skerry.\n{Q}", Q, False),
    ],
)
def test_a_retrievers_query_is_the_question_in_a_filled_prompt(prompt, query, is_filled_in):
    asked = span(5, 1, llm() | SAID | {"gen_ai.prompt": prompt})
    run = completed(span(1), search(query, content="Noon."), asked)
    assert run.input == (query if is_filled_in else prompt)


def test_claims_are_held_against_a_tools_result_and_not_its_retrievers_ids():
    run = completed(chain(), tool("look", "Noon."), search(Q, parent=3), model(number=5))
    brief = brief_of(run, Settings())
    assert ([each.text for each in brief.evidence.values()], brief.rests_on_tools) == (
        ["Noon."],
        True,
    )


@pytest.mark.parametrize(
    ("names", "error"),
    [(["look"], "Down"), (["tool:look"], "Down"), (["lookup"], None), (["look", "look"], None)],
)
def test_a_plain_step_under_a_tools_name_tells_its_failure(names, error):
    steps = [span(3 + at, 1, name=name, error="Down") for at, name in enumerate(names)]
    run = completed(span(1, name="look"), asking("look"), *steps, model(number=9))
    assert [each.tool_error for each in run.spans if each.is_call] == [error]


@pytest.mark.parametrize(
    ("spans", "marks"),
    [
        ([chain(), span(2, 1, llm() | SAID, **LONG)], ["tokens_lower_bound"]),
        ([chain(), model()], None),
        (
            [chain(), span(2, 1, llm() | SAID, start_time_unix_nano=START_NS + 3 * 10**6, **LONG)],
            None,
        ),
        ([chain(), span(2, 1, llm(), **LONG), model(number=4)], None),
        ([span(1, None, SAID | {"gen_ai.usage.total_tokens": 200}, **LONG)], None),
    ],
    ids=["within", "afterwards", "at one tick", "during a stream", "under a sum"],
)
def test_a_tool_that_ran_within_the_last_model_call(spans, marks):
    assert completed(*spans, tool("look", "Noon.")).marks == marks


@pytest.mark.parametrize(
    ("inner", "count"),
    [
        ({}, 1),
        ({"gen_ai.tool.call.arguments": '{"page": 1}'}, 1),
        ({"gen_ai.tool.call.arguments": '{"page": 2}'}, 2),
        ({"gen_ai.tool.name": "fetch"}, 2),
        ({"gen_ai.tool.call.id": "b"}, 2),
    ],
    ids=["bare", "same arguments", "recursion", "another tool", "another id"],
)
def test_a_tool_within_itself_is_one_call_unless_they_differ(inner, count):
    look = {"gen_ai.tool.name": "look"}
    outer = look | {"gen_ai.tool.call.id": "a", "gen_ai.tool.call.arguments": '{"page": 1}'}
    inner = look | {"gen_ai.tool.call.result": "Noon."} | inner
    run = completed(chain(), span(2, 1, outer), span(3, 2), span(4, 3, inner))
    assert [each.tool_result for each in run.spans if each.is_call] == [None, "Noon."][-count:]


@pytest.mark.parametrize(
    ("outer", "turns"),
    [({"gen_ai.request.model": "o3"}, 2), (llm(180, 20), 2), (llm(500, 20), 3)],
    ids=["no usage", "their sum", "usage of its own"],
)
def test_a_span_that_names_a_model_over_deeper_calls(outer, turns):
    calls = [span(number, 3, llm() | SAID, name="chat") for number in (4, 5)]
    run = completed(chain(), span(2, 1, outer), span(3, 2), *calls)
    assert sum(each.kind == "llm" for each in run.spans) == turns


@pytest.mark.parametrize(
    ("instructions", "request_", "question"),
    [
        ("Be brief.", "Where is the café?", None),
        ("Be brief.", f"With these notes, answer: {Q}", Q),
        ("Be brief.", f"Translate: {A}", Q),
        ("Rate the tone.", "Where is the café?", Q),
    ],
    ids=["a second question", "a template", "a chain", "another agent"],
)
def test_a_root_round_several_questions_has_none(instructions, request_, question):
    def asked(number, system, user):
        said = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        told = {"gen_ai.input.messages": json.dumps(said), "gen_ai.completion": A}
        return span(number, 1, llm() | told, name="chat")

    run = completed(span(1), asked(2, "Be brief.", Q), asked(3, instructions, request_))
    assert (run.input, run.marks) == (question, None if question else ["no_question"])


@pytest.mark.parametrize(
    ("reply", "request_", "between", "question"),
    [
        (A, "And on Sundays?", [], None),
        ("몇 번 출구 쪽인가요?", "2번 출구요", [], None),
        (A, "Now the café.", [span(3, 1, {"openinference.span.kind": "RETRIEVER"})], None),
        ("Thought: look it up.\nAction: timetable", "It sails at noon.", [], Q),
        ("I will look it up.", "Observation: noon", [], Q),
        ("I will look it up.", "It sails at noon.", [tool("timetable", "Noon.")], Q),
        ('{"time": 12}', "Validation failed. Try again.", [], Q),
    ],
    ids=["follow-up", "Korean", "searched again", "action", "observation", "tool", "retry"],
)
def test_a_follow_up_is_not_answered_as_the_first_question(reply, request_, between, question):
    def asked(number, answer, *chat):
        roles = ("user", "assistant", "user")
        said = [{"role": role, "content": words} for role, words in zip(roles, chat, strict=False)]
        told = {"gen_ai.input.messages": json.dumps(said), "gen_ai.completion": answer}
        return span(number, 1, llm() | told, name="chat")

    calls = asked(2, reply, Q), asked(4, "At one.", Q, reply, request_)
    run = completed(span(1), *calls, *between)
    assert (run.input, run.marks) == (question, None if question else ["no_question"])
    assert completed(chain(), *calls, *between).input == Q


@pytest.mark.parametrize(
    ("replied", "shown", "answered"),
    [
        ("12", "12", {"0": "Skerry", "1": "Holm"}),
        ("23", "01", {"0": "Skerry", "1": "Holm"}),
        ("23", "ab", {"b": "Holm", "a": "Skerry"}),
        ("ab", "ab", {"b": "Holm", "a": "Skerry"}),
    ],
    ids=["after a preface", "in a stream", "other ids, out of order", "true ids"],
)
def test_made_up_ids_give_no_call_anothers_result(replied, shown, answered):
    def calling(ids):
        calls = zip(ids, ("Skerry", "Holm"), strict=True)
        parts = [
            {"type": "tool_call", "id": id_, "name": "look", "arguments": {"to": to}}
            for id_, to in calls
        ]
        return {"role": "assistant", "parts": parts}

    results = [{"type": "tool_result", "id": id_, "result": to} for id_, to in answered.items()]
    prompt = [{"role": "user", "content": Q}, calling(shown), {"role": "user", "parts": results}]
    first = span(2, 1, llm() | {"gen_ai.output.messages": json.dumps([calling(replied)])})
    told = {"gen_ai.input.messages": json.dumps(prompt), "gen_ai.completion": A}
    run = completed(chain(), first, span(3, 1, llm() | told))
    found = [(each.tool_args["to"], each.tool_result) for each in run.spans if each.is_call]
    assert found == [("Skerry", "Skerry"), ("Holm", "Holm")]


@pytest.mark.parametrize("root", [{}, {"output.value": "Let me look."}])
def test_a_calls_preface_is_not_the_answer_of_a_run_that_crashed(root):
    run = completed(span(1, None, root, status={"code": 2}), asking("look", said="Let me look."))
    assert (run.status, run.output) == ("crashed", "")


def test_a_calls_preface_is_not_the_answer_of_an_agent_that_failed():
    root, agent = span(1, None, {"output.value": "Let me look."}), {"status": {"code": 2}} | LONG
    run = completed(root, span(3, 1, AGENT, **agent), asking("look", said="Let me look."))
    assert (run.status, run.output) == ("crashed", "")
