import { openAI } from "@genkit-ai/compat-oai/openai";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { genkit, z } from "genkit/beta";
import { enableTelemetry } from "genkit/tracing";

const processor = new BatchSpanProcessor(new OTLPTraceExporter());
await enableTelemetry({ spanProcessors: [processor] });

const ai = genkit({ plugins: [openAI()], model: openAI.model("gpt-4o-mini") });
const passage = "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros.";
const inputSchema = z.object({ query: z.string() });
const timetable = ai.defineTool(
  { name: "timetable", description: "Look up the timetable.", inputSchema },
  async () => passage,
);
const refund = ai.defineInterrupt({ name: "refund", description: "Refund a ticket.", inputSchema });
const pages = ai.defineRetriever({ name: "pages" }, async () => ({
  documents: [{ content: [{ text: passage }] }],
}));
const desk = { system: "You work at a ferry desk.", tools: [timetable, refund], maxTurns: 2 };
const ask = ai.defineFlow("ask", async (prompt) => (await ai.generate({ ...desk, prompt })).text);
const read = ai.defineFlow("read", async ({ question }) => {
  const docs = await ai.retrieve({ retriever: pages, query: question });
  return { answer: (await ai.generate({ prompt: question, docs })).text };
});

const question = "When does the ferry to Skerry leave?";
const first = await ai.generate({ ...desk, prompt: question });
await ai.generate({ messages: first.messages, prompt: "And is that daily?" });
await ai.generateStream({ ...desk, prompt: "스케리행 배는 언제 떠나요?" }).response;
await ask("Break down, please.").catch(() => {});
await ask("Keep looking until you find a night ferry.").catch(() => {});
await ask("Refund my ticket.");
await ask(question);
await read({ question });
await ai.generate({ prompt: question, docs: [{ content: [{ text: passage }] }] });
await processor.shutdown();
