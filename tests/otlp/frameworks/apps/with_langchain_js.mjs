import { LangChainInstrumentation } from "@arizeai/openinference-instrumentation-langchain";
import * as callbacks from "@langchain/core/callbacks/manager";
import { StringOutputParser } from "@langchain/core/output_parsers";
import { ChatPromptTemplate } from "@langchain/core/prompts";
import { ChatOpenAI } from "@langchain/openai";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { createAgent, tool } from "langchain";
import { z } from "zod";

const sdk = new NodeSDK({ autoDetectResources: false });
sdk.start();
new LangChainInstrumentation().manuallyInstrument(callbacks);

const timetable = tool(
  () => "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros.",
  { name: "timetable", description: "Look up the timetable.", schema: z.object({ query: z.string() }) },
);
const model = new ChatOpenAI({ model: "gpt-4o-mini" });
const agent = createAgent({ model, tools: [timetable], systemPrompt: "You work at a ferry desk." });
const asking = (content) => ({ messages: [{ role: "user", content }] });
const question = "When does the ferry to Skerry leave?";
const prompt = ChatPromptTemplate.fromTemplate("Be brief. {question}");

await agent.invoke(asking(question));
for await (const _ of await agent.stream(asking(question), { streamMode: "messages" }));
await prompt.pipe(model).pipe(new StringOutputParser()).invoke({ question });
const endless = asking("Keep looking until you find a night ferry.");
await agent.invoke(endless, { recursionLimit: 4 }).catch(() => {});
await agent.invoke(asking("Break down, please.")).catch(() => {});
await new Promise((done) => setTimeout(done, 500));
await sdk.shutdown();
