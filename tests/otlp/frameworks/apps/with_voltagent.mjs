import { openai } from "@ai-sdk/openai";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { Agent, createTool, VoltAgent, VoltAgentObservability } from "@voltagent/core";
import { z } from "zod";

const processor = new BatchSpanProcessor(new OTLPTraceExporter());
const observability = new VoltAgentObservability({ spanProcessors: [processor] });

const passage = "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros.";
const parameters = z.object({ query: z.string() });
const tool = (name, execute, more) =>
  createTool({ name, description: name, parameters, execute, ...more });
const newAgent = (lookUp = async () => passage) =>
  new Agent({
    name: "desk",
    instructions: "You work at a ferry desk.",
    model: openai.chat("gpt-4o-mini"),
    tools: [tool("timetable", lookUp), tool("refund", async () => "Done.", { needsApproval: true })],
    maxSteps: 3,
  });
const agent = newAgent();
const failing = newAgent(() => Promise.reject(new Error("The board at pier 4 is down.")));
new VoltAgent({ agents: { agent }, observability, checkDependencies: false });

const question = "When does the ferry to Skerry leave?";
const thread = { userId: "user-3", conversationId: "thread-7" };
await agent.generateText(question, thread);
await agent.generateText("And is that daily?", thread);
for await (const _ of (await agent.streamText("스케리행 배는 언제 떠나요?")).textStream);
await agent.generateText("Break down, please.").catch(() => {});
await agent.generateText("Keep looking until you find a night ferry.");
await failing.generateText(question);
await agent.generateText("Refund my ticket.");
await processor.shutdown();
process.exit();
