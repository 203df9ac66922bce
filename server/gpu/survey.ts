import { existsSync } from "node:fs";
import { PLATFORM } from "../native/builds.js";
import type { Machine } from "./choose-builds.js";
import { surveyNvidia } from "./nvidia.js";
import { surveyVulkan } from "./vulkan.js";

/** Calls the drivers, so it is for the engine's process. Vulkan's take a while, and are asked only for a reason. */
export function surveyMachine(asksVulkan: boolean): Machine {
  const hasAmd = existsSync("/dev/kfd");
  return { platform: PLATFORM, nvidia: surveyNvidia(), hasAmd, vulkan: asksVulkan || hasAmd ? surveyVulkan() : [] };
}
