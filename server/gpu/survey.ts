import { existsSync } from "node:fs";
import { PLATFORM } from "../native/builds.js";
import type { Machine } from "./choose-builds.js";
import { surveyNvidia } from "./nvidia.js";
import { surveyVulkan } from "./vulkan.js";

/** Lists the GPUs. A driver can crash, so this runs in the engine's process. Vulkan is slow to ask, and often skipped. */
export function surveyMachine(asksVulkan: boolean): Machine {
  const hasAmd = existsSync("/dev/kfd");
  return { platform: PLATFORM, nvidia: surveyNvidia(), hasAmd, vulkan: asksVulkan || hasAmd ? surveyVulkan() : [] };
}
