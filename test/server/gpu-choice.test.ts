import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import koffi from "koffi";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { arithmeticOf } from "../../server/engine/devices.js";
import { EngineProcess } from "../../server/engine/engine-process.js";
import { needsVocabulary } from "../../server/engine/step.js";
import { chooseBuilds } from "../../server/gpu/choose-builds.js";
import { sumInF32OnCuda } from "../../server/gpu/cuda-sums.js";
import { PLATFORM } from "../../server/native/builds.js";
import { gpusAmong } from "../../server/native/device-list.js";
import { proveFullStep } from "../../server/startup/prove-full-step.js";
import { setEnv } from "../models/scratch.js";
import { runCli } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";

const CAPABILITIES = {
  K80: 37,
  P100: 60,
  V100: 70,
  T4: 75,
  A100: 80,
  A10: 86,
  L40: 89,
  H100: 90,
  B200: 100,
  RTX5090: 120,
};
const cardsOf = (names: string) => names.split(" ").map((name) => ({ name, capability: CAPABILITIES[name] }));
const BARE = { platform: "linux-x64", hasAmd: false, vulkan: [] };
const withNvidia = (names: string, driver: number, runtimes: number[]) => ({
  ...BARE,
  nvidia: {
    driver,
    cards: cardsOf(names),
    runtimeProblems: Object.fromEntries(
      [12, 13].filter((one) => !runtimes.includes(one)).map((one) => [one, `no ${one}`]),
    ),
  },
});

test.for([
  ["H100", 13_010, [12, 13], ["cuda", "cuda-ext"]],
  ["H100", 13_000, [12, 13], ["cuda-ext"]],
  ["H100", 13_010, [12], ["cuda-ext"]],
  ["A100", 12_040, [12], ["cuda-ext"]],
  ["T4", 12_080, [12, 13], ["cuda-ext"]],
  ["V100", 13_010, [12, 13], ["cuda-ext"]],
  ["P100", 12_040, [12], ["cuda-ext"]],
  ["B200", 12_080, [12], ["cuda-ext"]],
  ["L40", 13_000, [13], ["cuda"]],
  ["A10", 12_000, [12], ["cuda-ext"]],
  ["RTX5090", 13_000, [13], ["cuda"]],
  ["L40 A100", 13_000, [12, 13], ["cuda-ext"]],
  ["A100", 12_020, [12], /A100 needs a driver for CUDA 12.4 or later, and this one is for 12.2. Update/],
  ["A10 T4", 12_020, [12], /T4 needs a driver for CUDA 12.4/],
  ["A10", 11_080, [12], /A10 needs a driver for CUDA 12.0 .* for 11.8/],
  ["H100", 13_000, [13], /libraries of CUDA 12 \(no 12\).* pip install/],
  ["H100", 13_010, [], /libraries of CUDA 13 or CUDA 12 \(no 13; no 12\)/],
  ["K80", 11_040, [12], /K80 has compute capability 3.7, and CUDA needs 5.0/],
])("%s on a driver for %i, with the libraries of %j: %s", ([names, driver, runtimes, outcome]) => {
  expect(chooseBuilds(withNvidia(names, driver, runtimes), "auto")).toEqual(
    Array.isArray(outcome)
      ? { builds: outcome, obstacles: [] }
      : { builds: [], obstacles: [expect.stringMatching(outcome)] },
  );
});

const [DISCRETE, INTEGRATED] = [false, true].map((isIntegrated) => ({ name: "Radeon", isIntegrated }));

test.for([
  ["no GPU", {}, "auto", []],
  ["a discrete GPU", { hasAmd: true, vulkan: [INTEGRATED, DISCRETE] }, "auto", ["vulkan"]],
  ["an integrated GPU", { hasAmd: true, vulkan: [INTEGRATED] }, "auto", []],
  ["an integrated GPU", { vulkan: [INTEGRATED] }, "vulkan", ["vulkan"]],
  ["AMD's kernel driver alone", { hasAmd: true }, "auto", [], /no Vulkan driver/],
  ["CUDA and Vulkan", { ...withNvidia("L40", 13_000, [13]), vulkan: [DISCRETE] }, "auto", ["cuda", "vulkan"]],
  ["CUDA and Vulkan", { ...withNvidia("L40", 13_000, [13]), vulkan: [DISCRETE] }, "cuda", ["cuda"]],
  ["CUDA and Vulkan", { ...withNvidia("L40", 13_000, [13]), vulkan: [DISCRETE] }, "cpu", []],
  ["an old driver and Vulkan", { ...withNvidia("T4", 12_000, [12]), vulkan: [DISCRETE] }, "auto", ["vulkan"], /12.4/],
  ["a broken driver", { nvidia: "cuInit: mismatch" }, "auto", [], /cuInit: mismatch.*nvidia-smi/],
  ["no GPU", {}, "cuda", [], /gives no GPU/],
  [
    "NVIDIA on arm64",
    { ...withNvidia("H100", 13_010, [13]), platform: "linux-arm64" },
    "auto",
    [],
    /none for linux-arm64/,
  ],
  ["a Mac", { platform: "mac-arm64" }, "auto", []],
])("with %s (case %#)", ([, machine, choice, builds, obstacle]) => {
  expect(chooseBuilds({ ...BARE, ...machine }, choice)).toEqual({
    builds,
    obstacles: obstacle ? [expect.stringMatching(obstacle)] : [],
  });
});

test.for([
  ["T4", { fastBf16: false, slowF16: true, sumsInF16: true }],
  ["V100", { fastBf16: false, slowF16: false, sumsInF16: false }],
  ["A100 H100", { fastBf16: true, slowF16: true, sumsInF16: true }],
  ["A100 T4", { fastBf16: false, slowF16: true, sumsInF16: true }],
])("the arithmetic of %s is %j", ([names, arithmetic]) => {
  expect(arithmeticOf(cardsOf(names))).toEqual(arithmetic);
});

test.for([
  [undefined, "f32"],
  ["f16", "f16"],
])("where the user's compute type for cuBLAS is %s, C code reads %s", ([own, wanted], { skip }) => {
  skip(process.platform !== "linux");
  setEnv({ GGML_CUDA_CUBLAS_COMPUTE_TYPE: own });
  sumInF32OnCuda();
  expect(koffi.load("libc.so.6").func("str getenv(str)")("GGML_CUDA_CUBLAS_COMPUTE_TYPE")).toBe(wanted);
});

test("a GPU that dies at its first full step is refused at load, with the choices", async () => {
  const limits = { rows: 1024, sequences: 256, layerCount: 2 };
  const run = vi.fn().mockRejectedValue(new Error("The engine's process ended (SIGABRT)."));
  await expect(proveFullStep({ limits, run }, 1)).rejects.toThrow(/step of 1024 tokens fails.*SIGABRT.*--context/s);
  const [[{ runs }]] = run.mock.calls;
  expect([runs.flatMap(({ tokens }) => tokens).length, runs.filter(({ read }) => read).length]).toEqual([1024, 256]);
  expect(runs.some(({ read }) => needsVocabulary(read))).toBe(true);
});

test("an integrated GPU counts only where there is no other", () => {
  const [cpu, discrete, integrated, accelerator] = [0, 1, 2, 3].map((type) => ({ type }));
  expect(gpusAmong([cpu, integrated, discrete, accelerator])).toEqual([discrete]);
  expect(gpusAmong([cpu, integrated, accelerator])).toEqual([integrated]);
});

const DRIVER = `
#include <stdlib.h>
#include <string.h>
int cuInit(unsigned flags) { return atoi(getenv("STATUS")); }
int cuGetErrorString(int status, const char **text) { *text = "system has unsupported display driver"; return 0; }
int cuDriverGetVersion(int *version) { *version = atoi(getenv("DRIVER")); return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int index) { *device = 7; return 0; }
int cuDeviceGetName(char *name, int room, int device) { strncpy(name, "Tesla T4", room); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = device != 7 ? 0 : which == 75 ? 7 : 5; return 0; }
`;

function hasGcc() {
  try {
    return PLATFORM === "linux-x64" && Boolean(execFileSync("gcc", ["-dumpversion"]));
  } catch {
    return false;
  }
}

describe.skipIf(!hasGcc())("with a stand-in for NVIDIA's driver", () => {
  const scratch = scratchFolder();
  const env = {
    LD_LIBRARY_PATH: scratch.path("driver"),
    STATUS: "0",
    DRIVER: "12080",
    VIRTUAL_ENV: scratch.path("venv"),
  };
  const build = (path: string, source: string, ...flags: string[]) => {
    mkdirSync(dirname(scratch.path(path)), { recursive: true });
    execFileSync("gcc", ["-shared", "-fPIC", "-x", "c", "-", "-o", scratch.path(path), ...flags], { input: source });
  };
  beforeAll(() => {
    build("driver/libcuda.so.1", DRIVER);
    build("venv/lib/python3.12/site-packages/nvidia/cuda_runtime/lib/libcudart.so.12", "");
    build("venv/lib/python3.12/site-packages/nvidia/cublas/lib/libcublas.so.12", "");
    const library = "broken/gpu/linux-x64-cuda-ext-3.21.1/libggml-cuda.so";
    build(library, "int absent(void); int ggml_backend_init(void) { return absent(); }");
  });

  test.for([
    [{}, /The CUDA 12 build is not installed. Run "faithsteer setup --backend cuda"/],
    [{ FAITHSTEER_CACHE: scratch.path("broken") }, /CUDA 12 build cannot be used \(.*undefined symbol: absent\)/],
    [{ DRIVER: "12020" }, /Tesla T4 needs a driver for CUDA 12.4 or later, and this one is for 12.2/],
    [{ STATUS: "803" }, /cuInit: system has unsupported display driver/],
  ])("%j: the engine runs on the CPU, and says why", async ([change, why]) => {
    setEnv({ ...env, FAITHSTEER_CACHE: scratch.path("empty"), ...change });
    const engine = new EngineProcess();
    onTestFinished(() => engine.stop());
    const { gpus, warnings } = await engine.call("open", "auto");
    expect([gpus, warnings]).toEqual([0, [expect.stringMatching(why)]]);
    await expect(engine.call("open", "cuda")).rejects.toThrow(why);
  });

  test("with no network and no compiler, setup says what it lacks, and fails only for a named back end", async () => {
    const offline = {
      ...env,
      FAITHSTEER_CACHE: scratch.path("empty"),
      npm_config_offline: "true",
      npm_config_cache: scratch.path("npm"),
    };
    const { code, stderr } = await runCli(["setup", "--compiler", "absent"], { env: offline });
    expect(stderr).toMatch(
      /Warning: The CUDA 12 build is not set up: npm failed.*not compiled.*absent is not installed.*Set up: CPU/s,
    );
    expect(code).toBe(0);
    expect((await runCli(["setup", "--backend", "cuda"], { env: { ...offline, DRIVER: "12020" } })).code).toBe(1);
  });
});
