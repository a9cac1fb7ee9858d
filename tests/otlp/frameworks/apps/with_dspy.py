from contextlib import suppress

import desk
import dspy
from openinference.instrumentation.dspy import DSPyInstrumentor

provider = desk.tracer_provider()
DSPyInstrumentor().instrument(tracer_provider=provider)
dspy.configure(lm=dspy.LM(f"openai/{desk.MODEL}", cache=False, num_retries=0))
dspy.configure(rm=lambda query, k: [dspy.Example(long_text=desk.TIMETABLE)])


class Rag(dspy.Module):
    def __init__(self):
        self.retrieve = dspy.Retrieve(k=1)
        self.respond = dspy.ChainOfThought("context, question -> answer")

    def forward(self, question):
        return self.respond(context=self.retrieve(question).passages, question=question)


agent = dspy.ReAct("question -> answer", tools=[desk.timetable], max_iters=3)
with desk.openinference_context():
    for each in (desk.QUESTION, desk.ENDLESS, desk.BROKEN):
        with suppress(Exception):
            agent(question=each)
    Rag()(question=desk.QUESTION)
