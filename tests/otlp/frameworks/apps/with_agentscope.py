import asyncio
from contextlib import suppress

import desk
from agentscope.agent import Agent, ReActConfig
from agentscope.credential import OpenAICredential
from agentscope.message import UserMsg
from agentscope.middleware import TracingMiddleware
from agentscope.model import OpenAIChatModel
from agentscope.permission import PermissionBehavior, PermissionDecision
from agentscope.tool import FunctionTool, Toolkit
from openai import APIError

desk.tracer_provider()
allowed = PermissionDecision(behavior=PermissionBehavior.ALLOW, message="")


def failing(query: str) -> str:
    raise OSError("The board at pier 4 is down.")


def new_agent(stream=False, look_up=desk.timetable):
    tools = [FunctionTool(look_up, "timetable", permission=allowed), FunctionTool(desk.refund)]
    return Agent(
        name="desk",
        system_prompt=desk.INSTRUCTIONS,
        model=OpenAIChatModel(OpenAICredential(api_key="none"), desk.MODEL, stream=stream),
        toolkit=Toolkit(tools=tools),
        middlewares=[TracingMiddleware()],
        react_config=ReActConfig(max_iters=3),
    )


async def main():
    agent = new_agent()
    await agent.reply(UserMsg("user", desk.QUESTION))
    await agent.reply(UserMsg("user", desk.FOLLOW_UP))
    async for _ in new_agent(stream=True).reply_stream(UserMsg("user", desk.KOREAN)):
        pass
    with suppress(APIError):
        await new_agent().reply(UserMsg("user", desk.BROKEN))
    await new_agent().reply(UserMsg("user", desk.ENDLESS))
    await new_agent().reply(UserMsg("user", desk.REFUND))
    await new_agent(look_up=failing).reply(UserMsg("user", desk.QUESTION))


asyncio.run(main())
