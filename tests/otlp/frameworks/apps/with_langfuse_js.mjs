import { observeOpenAI } from "@langfuse/openai";
import { LangfuseSpanProcessor } from "@langfuse/otel";
import { observe, propagateAttributes } from "@langfuse/tracing";
import { NodeSDK } from "@opentelemetry/sdk-node";
import OpenAI from "openai";

const sdk = new NodeSDK({ spanProcessors: [new LangfuseSpanProcessor()] });
sdk.start();

const client = observeOpenAI(new OpenAI());
const passage = "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros.";
const tools = [{ type: "function", function: { name: "timetable" } }];
const newChat = () => [{ role: "system", content: "You work at a ferry desk." }];

async function streamed(request) {
  const options = { stream: true, stream_options: { include_usage: true } };
  const message = { role: "assistant", content: "" };
  for await (const chunk of await client.chat.completions.create({ ...request, ...options })) {
    message.content += chunk.choices[0]?.delta.content ?? "";
    message.tool_calls ??= chunk.choices[0]?.delta.tool_calls;
  }
  return message;
}

async function ask(question, { chat = newChat(), stream, lookUp = async () => passage } = {}) {
  const timetable = observe(lookUp, { name: "timetable", asType: "tool" });
  async function answer(question) {
    chat.push({ role: "user", content: question });
    for (let step = 0; step < 3; step++) {
      const request = { model: "gpt-4o-mini", messages: [...chat], tools };
      const message = stream
        ? await streamed(request)
        : (await client.chat.completions.create(request)).choices[0].message;
      chat.push(message);
      if (!message.tool_calls) return message.content;
      for (const call of message.tool_calls) {
        const content = await timetable(JSON.parse(call.function.arguments)).catch(String);
        chat.push({ role: "tool", tool_call_id: call.id, content });
      }
    }
    throw new Error("Max steps exceeded");
  }
  const labels = { sessionId: "thread-7", userId: "user-3", tags: ["ferries"] };
  const traced = observe(answer, { asType: "agent" });
  await propagateAttributes(labels, () => traced(question)).catch(() => {});
}

const question = "When does the ferry to Skerry leave?";
const chat = newChat();
await ask(question, { chat });
await ask("And is that daily?", { chat });
await ask("스케리행 배는 언제 떠나요?", { stream: true });
await ask("Break down, please.");
await ask("Keep looking until you find a night ferry.");
await ask(question, { lookUp: () => Promise.reject(new Error("The board at pier 4 is down.")) });
await sdk.shutdown();
