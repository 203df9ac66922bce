import { expect, it } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { describeShared } from "../support/shared.js";
import { referenceEndpoint } from "./endpoint.js";

describeShared("the text reference from fp32 PyTorch, over HTTP", () => {
  const endpoint = referenceEndpoint(scratchFolder().path("vector.safetensors"));

  it.each([
    ["base", "base"],
    ["joy", "response"],
    ["joy@0.4:all", "all"],
  ])("echo gives the answers' log-probabilities for %s", async (model, column) => {
    const rows = endpoint.reference.answerLogProbs;
    const prompt = rows.map(({ tokens }) => tokens);
    const { choices } = await endpoint.openai.completions.create({
      model,
      prompt,
      echo: true,
      logprobs: 0,
      max_tokens: 0,
    });
    const gaps = rows.flatMap((row, index) => {
      const got = choices[index].logprobs.token_logprobs.slice(row.answerStart);
      expect(got).toHaveLength(row[column].length);
      return got.map((value, place) => Math.abs(value - row[column][place]));
    });
    console.log(`${model}: the largest gap is ${Math.max(...gaps).toFixed(3)}`);
    expect(Math.max(...gaps)).toBeLessThanOrEqual(0.05);
  });

  it("a chat has the reference's steered answer, and ends where the model ends its turn", async () => {
    const { question, steered } = endpoint.reference.answers[1];
    const chat = async (messages, more) =>
      (await endpoint.openai.chat.completions.create({ model: "joy", messages, temperature: 0, ...more })).choices[0];
    const [answer, ended] = await Promise.all([
      chat([{ role: "user", content: question }], { max_tokens: 11 }),
      chat(
        [
          { role: "user", content: "Say only: bye" },
          { role: "assistant", content: "Bye" },
        ],
        {
          model: "base",
          continue_final_message: true,
          logprobs: true,
          max_tokens: 16,
        },
      ),
    ]);
    expect(answer.message.content.slice(0, steered.certainStart.length)).toBe(steered.certainStart);
    expect(ended.finish_reason).toBe("stop");
    expect(ended.logprobs.content.map(({ token }) => token).join("")).toBe(ended.message.content);
  });
});
