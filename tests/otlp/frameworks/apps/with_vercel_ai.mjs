// The AI SDK, plain and streamed. `legacy` is the format of its versions before 7.
import { createOpenAI } from "@ai-sdk/openai";
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { NodeSDK, resources } from "@opentelemetry/sdk-node";
import { generateText, registerTelemetry, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const sdk = new NodeSDK({ resourceDetectors: [resources.envDetector] });
sdk.start();
const legacy = process.argv[2] === "legacy";
registerTelemetry(legacy ? new LegacyOpenTelemetry() : new OpenTelemetry({ runtimeContext: true }));

const TIMETABLE = "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros.";
const QUESTION = "When does the ferry to Skerry leave?";
const inputSchema = z.object({ query: z.string() });
const about = {
  sessionId: "thread-7",
  userId: "user-3",
  tags: ["ferries"],
  desk: "north",
  promptVersion: "3",
};
const ask = (content) => ({
  model: createOpenAI()("gpt-4o-mini"),
  system: "You work at a ferry desk.",
  messages: [
    { role: "user", content: "Hello there." },
    { role: "assistant", content: "Good morning." },
    { role: "user", content },
  ],
  tools: {
    timetable: tool({ inputSchema, execute: async () => TIMETABLE }),
    refund: tool({ inputSchema, needsApproval: true, execute: async () => "Refunded." }),
  },
  stopWhen: stepCountIs(2),
  runtimeContext: about,
  telemetry: { includeRuntimeContext: Object.fromEntries(Object.keys(about).map((k) => [k, true])) },
});

await generateText(ask(QUESTION));
await generateText(ask("Keep looking until you find a night ferry."));
await generateText(ask("Refund my ticket."));
await streamText(ask(QUESTION)).consumeStream();
await sdk.shutdown();
