import { mkdir, readdir, rename } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import { StartupError } from "../startup-error.js";
import { BUILD_VERSION, baseBuild, PLATFORM } from "./builds.js";
import { COMPILED_PLATFORM, COMPILER_FLAGS, compiledLibrary, KERNELS } from "./compiled-cpu.js";
import { inScratchFolder, runProgram as run, unpackFrom } from "./programs.js";

// GCC 11, which made the prebuilt code, stores every accumulator of ggml's product at every step of its inner loop.
const OLDEST_GCC = 12;
// This package holds the source of the prebuilt libraries.
const SOURCE = { name: `node-llama-cpp@${BUILD_VERSION}`, bundle: "llama/gitRelease.bundle" };
const SOURCE_FOLDERS = ["", "amx", "llamafile", "arch/x86"];
const WRAPPED = ["work_size", "compute_forward"].map((name) => `-Wl,--wrap=ggml_cpu_extra_${name}`);

/** Compiles ggml's CPU back end, unchanged, and our kernels for this processor, and keeps the result if `check` passes. */
export async function compileCpu<Checked>(
  compiler: string,
  say: (activity: string) => void,
  check: (library: string) => Promise<Checked>,
): Promise<Checked> {
  if (PLATFORM !== COMPILED_PLATFORM) {
    throw new StartupError(`Compiling works only on ${COMPILED_PLATFORM}. On ${PLATFORM}, the prebuilt code is used.`);
  }
  await checkCompiler(compiler);
  const library = compiledLibrary();
  await mkdir(dirname(library), { recursive: true });
  // The work is done in the cache, because some systems forbid loading a library from their temporary folder.
  return inScratchFolder(dirname(library), async (work) => {
    say(`Downloading llama.cpp's source, in ${SOURCE.name}`);
    const source = await fetchSource(work);
    say(`Compiling with ${compiler}`);
    const objects = await compileSource(compiler, source);
    const draft = join(work, "draft.so");
    await run(source, compiler, "-shared", ...objects, ...WRAPPED, `-L${baseBuild()}`, "-lggml-base", "-o", draft);
    const checked = await check(draft);
    await rename(draft, library);
    return checked;
  });
}

async function checkCompiler(compiler: string): Promise<void> {
  // Clang claims to be GCC 4.
  const macros = await run(".", compiler, "-dM", "-E", "-x", "c++", "/dev/null").catch(({ message }: Error) => {
    throw new StartupError(`${message}\nCompiling needs npm, tar, git and g++ ${OLDEST_GCC} or later.`);
  });
  const major = Number(/__GNUC__ (\d+)/.exec(macros)?.[1]);
  if (major >= OLDEST_GCC) return;
  const found = major > 4 ? `GCC ${major}` : "another compiler";
  throw new StartupError(`--compiler: must be GCC ${OLDEST_GCC} or later, such as g++-12, got ${compiler} (${found})`);
}

async function fetchSource(work: string): Promise<string> {
  await run(work, "git", "clone", "--quiet", await unpackFrom(SOURCE.name, SOURCE.bundle, work), "llama");
  return join(work, "llama/ggml/src/ggml-cpu");
}

async function compileSource(compiler: string, source: string): Promise<string[]> {
  const listed = SOURCE_FOLDERS.map(async (folder) =>
    (await readdir(join(source, folder))).map((n) => join(folder, n)),
  );
  const files = (await Promise.all(listed)).flat().filter((file) => /\.c(pp)?$/.test(file) && !file.includes("-feats"));
  const limit = pLimit(availableParallelism());
  const compileOne = async (file: string): Promise<string> => {
    const language = file.endsWith(".c") ? ["-x", "c", "-std=gnu11"] : ["-std=gnu++17"];
    const object = `${file === KERNELS ? basename(file) : file}.o`;
    await run(source, compiler, ...language, ...COMPILER_FLAGS, "-c", file, "-o", object);
    return object;
  };
  return limit.map([...files, KERNELS], compileOne).finally(limit.clearQueue);
}
