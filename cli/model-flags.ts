import { resolve } from "node:path";
import { Flags, type Interfaces } from "@oclif/core";
import { DEVICE_CHOICES } from "../server/gpu/gpu-builds.js";
import { inGroup } from "./flag-values.js";

export const DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

export const engineFlags = inGroup("MODEL", {
  model: Flags.string({ summary: "A Hub id, a checkpoint folder or a GGUF file.", helpValue: "M" }),
  threads: Flags.integer({ summary: "CPU threads. Default: the physical cores within the quota.", min: 1, max: 512 }),
  device: Flags.option({
    summary: "Default: auto, a GPU if one works. With cuda or vulkan, it must.",
    options: DEVICE_CHOICES,
  })(),
  precision: Flags.option({
    summary: "What a checkpoint is converted to. Default: bf16 where that is native, else f16.",
    options: ["f16", "bf16", "f32"] as const,
  })(),
  context: Flags.integer({ summary: "The most tokens in a prompt. Default: the model's, up to 8192.", min: 8 }),
  "no-late-start": Flags.boolean({ summary: "Run every block for every steered row. Slower, and the same scores." }),
});

export const compilerFlag = Flags.string({
  summary: "GCC's C++ compiler.",
  default: "g++",
  helpValue: "PROGRAM",
  parse: async (program) => (program.includes("/") ? resolve(program) : program),
});

/** For every command that needs a model: its own server's, or that of running ones. */
export const modelFlags = {
  ...engineFlags,
  ...inGroup("SERVER", {
    server: Flags.string({
      summary: `Running servers to use. Without this, one is started for --model (default: ${DEFAULT_MODEL}).`,
      helpValue: "HOST:PORT[,…]",
      exclusive: Object.keys(engineFlags),
    }),
    "token-file": Flags.string({
      summary: "Holds your bearer token. Default: the variable FAITHSTEER_TOKEN.",
      helpValue: "FILE",
    }),
    tls: Flags.boolean({ summary: "Use TLS, trusting the public authorities." }),
    "tls-ca": Flags.string({ summary: "Use TLS, trusting this authority.", helpValue: "PEM" }),
    "tls-cert": Flags.string({
      summary: "Use mutual TLS, with this certificate.",
      helpValue: "PEM",
      dependsOn: ["tls-key"],
    }),
    "tls-key": Flags.string({ summary: "Its private key.", helpValue: "PEM", dependsOn: ["tls-cert"] }),
    "allow-cleartext-token": Flags.boolean({ summary: "Send the token beyond loopback without TLS." }),
    parallel: Flags.integer({
      summary: "Calls in flight. Default: 4 for each address. Raise it behind a balancer.",
      helpValue: "N",
    }),
    "retry-seconds": Flags.integer({
      summary: "How long a call waits for a lost server. Default: 300.",
      helpValue: "S",
    }),
  }),
};

export type ModelFlags = Partial<Interfaces.InferredFlags<typeof modelFlags>>;
