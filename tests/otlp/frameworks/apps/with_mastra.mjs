import { openai } from "@ai-sdk/openai";
import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { OtelExporter } from "@mastra/otel-exporter";
import { z } from "zod";

const timetable = createTool({
  id: "timetable",
  description: "Look up the timetable.",
  inputSchema: z.object({ query: z.string() }),
  execute: async () => "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros.",
});
const desk = new Agent({
  name: "desk",
  instructions: "You work at a ferry desk.",
  model: openai.chat("gpt-4o-mini"),
  tools: { timetable },
});
const custom = {
  endpoint: `${process.env.OTEL_EXPORTER_OTLP_ENDPOINT}/v1/traces`,
  protocol: "http/protobuf",
  headers: { authorization: `Bearer ${process.env.OTEL_EXPORTER_OTLP_HEADERS.split("%20")[1]}` },
};
const exporters = [new OtelExporter({ provider: { custom } })];
const mastra = new Mastra({
  agents: { desk },
  logger: false,
  telemetry: { enabled: false },
  observability: { configs: { otel: { serviceName: "desk", exporters } } },
});

const agent = mastra.getAgent("desk");
const question = "When does the ferry to Skerry leave?";
await agent.generate(question);
for await (const _ of (await agent.stream(question)).textStream);
await agent.generate("Keep looking until you find a night ferry.", { maxSteps: 3 });
await agent.generate("Break down, please.").catch(() => {});
await new Promise((done) => setTimeout(done, 500));
await mastra.shutdown();
