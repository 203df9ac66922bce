import type { StdioOptions } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { cacheFolder } from "../cache-folder.js";
import { Child } from "./child.js";
import type { EngineMethods } from "./engine-main.js";
import { FloatReceiver } from "./float-receiver.js";
import { withHugePages } from "./huge-pages.js";
import type { Step, StepResult } from "./step.js";
import { CAPTURE_PIPE, StepPacker, unpackResult } from "./step-wire.js";

/** The process that holds the model. */
export class EngineProcess extends Child<EngineMethods> {
  private readonly packer = new StepPacker();
  private readonly captures: FloatReceiver;

  constructor(stallSeconds?: number, main: string = createRequire(import.meta.url).resolve("#engine-main")) {
    const stdio: StdioOptions = ["ignore", 2, 2, "ipc", "pipe"];
    // The driver compiles CUDA's kernels at first use. They go in our cache, since a pod loses its home folder.
    const keptKernels = { CUDA_CACHE_PATH: join(cacheFolder(), "cuda"), CUDA_CACHE_MAXSIZE: `${2 ** 32}` };
    super("engine", main, { env: { ...keptKernels, ...withHugePages(process.env) }, stdio }, stallSeconds);
    this.captures = new FloatReceiver(this.process.stdio[CAPTURE_PIPE] as Readable);
    void this.exited.then(() => this.process.stdio[CAPTURE_PIPE]?.destroy());
  }

  async step(step: Step): Promise<StepResult> {
    const packed = await this.call("step", this.packer.pack(step));
    const captures = await this.captures.take(packed.count * packed.width);
    if (!captures) throw await this.exited;
    return unpackResult(packed, captures);
  }
}
