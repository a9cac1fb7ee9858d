from contextlib import suppress

import desk
import instructor
from openai import OpenAI
from openinference.instrumentation.instructor import InstructorInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor
from pydantic import BaseModel

provider = desk.tracer_provider()
InstructorInstrumentor().instrument(tracer_provider=provider)
OpenAIInstrumentor().instrument(tracer_provider=provider)


class Reply(BaseModel):
    answer: str


client = instructor.from_openai(OpenAI())
for each in (desk.QUESTION, desk.BROKEN):
    with suppress(instructor.core.InstructorRetryException):
        asked = [*desk.EARLIER, {"role": "user", "content": each}]
        client.chat.completions.create(model=desk.MODEL, response_model=Reply, messages=asked)
