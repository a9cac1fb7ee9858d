import asyncio
import socket
import subprocess
import sys

import pytest
from opentelemetry import trace as otel

import pentad
from pentad.integrations.tracing import outbox
from tests.support.live import EXAMPLES, module, stored, tasks


@pentad.trace(kind="retriever")
async def find(query):
    return [{"id": "d1", "text": "Ana was born in Porto."}]


@pentad.trace(kind="tool")
def divide(a, b):
    return a / b


@pentad.trace
async def answer(question):
    pentad.trace.set(user_id="u1")
    await find(question)
    with pytest.raises(ZeroDivisionError):
        divide(1, b=0)
    usage = {"gen_ai.usage.input_tokens": 5, "gen_ai.usage.output_tokens": 2}
    with otel.get_tracer("library").start_as_current_span("chat", attributes=usage):
        return "yes"


def check(run):
    _, found, call, _ = run.spans
    assert (run.input, run.output, run.user_id, run.total_tokens) == ("Where?", "yes", "u1", 7)
    assert (found.kind, found.documents[0].id) == ("retriever", "d1")
    assert (call.tool_args, run.status) == ({"a": 1, "b": 0}, "completed")
    assert call.tool_error == "ZeroDivisionError: division by zero"
    assert not run.marks


def test_calls_and_a_librarys_spans_make_one_run_each_time():
    async def both():
        return await asyncio.gather(answer("Where?"), answer("Where?"))

    assert asyncio.run(both()) == ["yes", "yes"] and pentad.trace.flush()
    first, second = stored()
    check(first)
    check(second)


def test_inside_an_experiment_they_are_the_attempts_steps():
    pentad.run(tasks("Where?"), answer)
    assert pentad.trace.flush()
    (run,) = stored()
    check(run)
    assert run.success


def test_generators_keep_their_protocol_and_their_step_to_themselves():
    @pentad.trace
    def words():
        yield (yield "a")
        yield "never read"

    @pentad.trace
    async def letters():
        yield "x"
        yield str(divide(4, 2))

    async def read():
        return [item async for item in letters()]

    stream = words()
    assert (next(stream), divide(1, 1), stream.send("b")) == ("a", 1, "b")
    stream.close()
    assert asyncio.run(read()) == ["x", "2.0"] and pentad.trace.flush()
    runs = {run.name: (run.output, len(run.spans), run.status) for run in stored()}
    assert runs == {
        "words": ("ab", 1, "completed"),
        "divide": ("1.0", 1, "completed"),
        "letters": ("x2.0", 2, "completed"),
    }


def test_no_value_breaks_the_call():
    class Hostile:
        def __repr__(self):
            raise RuntimeError

    circular = []
    circular.append(circular)
    values = [Hostile(), circular, 10**5000, "\ud800", "x" * 2_000_000]
    echo = pentad.trace(lambda value: value)
    assert all(echo(value) is value for value in values) and pentad.trace.flush()
    assert len(stored()) == len(values)


def python(source):
    script = module("application", source)
    return subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=90)


def test_a_provider_that_is_set_later_works_and_runs_are_stored_at_exit():
    done = python("""
        import sys, pentad
        step = pentad.trace(name="step")(lambda: library.start_span("inner").end())
        assert not {"opentelemetry", "sqlalchemy"} & set(sys.modules)

        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider, export
        library = trace.get_tracer("library")
        step()
        own = TracerProvider()
        printer = export.ConsoleSpanExporter(formatter=lambda span: span.name + " ")
        own.add_span_processor(export.SimpleSpanProcessor(printer))
        trace.set_tracer_provider(own)
        with library.start_as_current_span("request"):
            step()
    """)
    assert (done.stdout.split(), done.stderr) == (["inner", "step", "request"], "")
    runs = [([span.name for span in run.spans], run.marks) for run in stored()]
    assert runs == [(["step", "inner"], ["no_question", "no_answer"])] * 2


def test_a_server_takes_traces_and_teams(serve, monkeypatch, tmp_path):
    server = serve("--db", db := str(tmp_path / "server.db"))
    monkeypatch.setenv("PENTAD_SERVER", server.url)
    monkeypatch.setenv("PENTAD_API_KEY", server.key)
    monkeypatch.syspath_prepend(EXAMPLES)
    import research

    @pentad.trace
    async def ask(question):
        async for _ in pentad.trace_team(research.lenient_team(), question):
            pass

    asyncio.run(answer("Where?"))
    asyncio.run(ask("Which town is the birthplace of Anvel?"))
    assert pentad.trace.flush()
    plain, team = stored(db)
    check(plain)
    assert team.name == "ask" and team.output.endswith("Korrin") and team.overhead_tokens > 0


@pytest.mark.parametrize("broken", ["server", "store"])
def test_a_destination_that_is_down_is_told_once_and_breaks_nothing(broken, monkeypatch, caplog):
    with socket.socket() as ours:  # bound and not listening, so it refuses
        ours.bind(("127.0.0.1", 0))
        if broken == "server":
            monkeypatch.setenv("PENTAD_SERVER", f"http://127.0.0.1:{ours.getsockname()[1]}")
            monkeypatch.setenv("PENTAD_API_KEY", "key")
        else:
            monkeypatch.setenv("PENTAD_DB", module("no_database", "text " * 100))
        for _ in range(3):
            assert divide(6, 3) == 2
            assert not pentad.trace.flush()
        outbox.close()
    assert caplog.text.count("pentad cannot write traces") == 1
