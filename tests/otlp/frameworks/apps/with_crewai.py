import desk
from crewai import Agent, Crew, Task
from crewai.tools import tool
from openinference.instrumentation.crewai import CrewAIInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

provider = desk.tracer_provider()
CrewAIInstrumentor().instrument(tracer_provider=provider)
OpenAIInstrumentor().instrument(tracer_provider=provider)

clerk = Agent(
    role="desk",
    goal="Help passengers.",
    backstory=desk.INSTRUCTIONS,
    llm=desk.MODEL,
    tools=[tool(desk.timetable)],
    max_iter=2,
)


def kick_off(description, **inputs):
    task = Task(description=description, expected_output="A short reply.", agent=clerk)
    with desk.openinference_context():
        Crew(agents=[clerk], tasks=[task]).kickoff(inputs=inputs)


kick_off("{question}", question=desk.QUESTION)
kick_off(desk.ENDLESS)
kick_off("When does the ferry to {island} leave?", island="Skerry")
