import { OpenAIAgentsInstrumentation } from "@arizeai/openinference-instrumentation-openai-agents";
import * as agents from "@openai/agents";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { z } from "zod";

const sdk = new NodeSDK();
sdk.start();
new OpenAIAgentsInstrumentation().manuallyInstrument(agents);

const timetable = agents.tool({
  name: "timetable",
  description: "Look up the timetable.",
  parameters: z.object({ query: z.string() }),
  execute: () => "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros.",
});
const agent = new agents.Agent({ name: "Desk", model: "gpt-4o-mini", tools: [timetable] });

await agents.run(agent, "When does the ferry to Skerry leave?");
await agents.run(agent, "Keep looking until you find a night ferry.", { maxTurns: 3 }).catch(() => {});
await sdk.shutdown();
