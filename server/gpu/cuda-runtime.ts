import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import koffi, { type LibraryHandle } from "koffi";

// koffi unloads a library that nothing refers to.
const loaded: LibraryHandle[] = [];

/**
 * Loads the libraries that a CUDA build links to, so that the system's loader has them already: a pod often holds them
 * only in a toolkit or in PyTorch's packages, off its library path. Gives the loader's error if that fails.
 */
export function loadCudaRuntime(major: number): string | undefined {
  for (const name of ["cudart", "cublas"]) {
    const file = process.platform === "win32" ? `${name}64_${major}.dll` : `lib${name}.so.${major}`;
    let problem = load(file);
    for (const path of problem ? likelyPaths(file) : []) problem &&= load(path);
    if (problem) return `${file}: ${problem}`;
  }
  return undefined;
}

function load(path: string): string | undefined {
  try {
    loaded.push(koffi.load(path));
    return undefined;
  } catch (error) {
    return (error as Error).message.replace("Failed to load shared library: ", "");
  }
}

function likelyPaths(file: string): string[] {
  const { CUDA_HOME, CUDA_PATH, CONDA_PREFIX, VIRTUAL_ENV } = process.env;
  const given = (folders: (string | undefined)[]): string[] => folders.filter((one): one is string => Boolean(one));
  const toolkits = [...given([CUDA_HOME, CUDA_PATH, CONDA_PREFIX]), ...within(["/usr/local"], /^cuda/)];
  const pythons = given([VIRTUAL_ENV, CONDA_PREFIX, join(homedir(), ".local"), "/opt/conda", "/usr/local", "/usr"]);
  const packages = [/^lib$/, /^python3/, /^(site|dist)-packages$/, /^nvidia$/, /^cu/].reduce(within, pythons);
  return [...toolkits, ...packages]
    .flatMap((root) => ["lib64", "lib", "bin", "bin/x64"].map((folder) => join(root, folder, file)))
    .filter((path) => existsSync(path));
}

function within(folders: string[], name: RegExp): string[] {
  return folders.flatMap((folder) => {
    try {
      return readdirSync(folder).flatMap((entry) => (name.test(entry) ? [join(folder, entry)] : []));
    } catch {
      return [];
    }
  });
}
