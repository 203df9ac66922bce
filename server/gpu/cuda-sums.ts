import koffi from "koffi";

const VARIABLE = "GGML_CUDA_CUBLAS_COMPUTE_TYPE";

/**
 * Makes cuBLAS sum in f32 for the rest of this process, unless the user has chosen otherwise. A node's own flag is not
 * enough: for a mixture of experts, CUDA builds a new node for each expert, without that flag.
 */
export function sumInF32OnCuda(): void {
  if (process.env[VARIABLE]) return;
  process.env[VARIABLE] = "f32";
  // On Windows the C runtime has its own copy of the environment, which is the one that ggml reads.
  if (process.platform === "win32") koffi.load("ucrtbase.dll").func("int _putenv_s(str, str)")(VARIABLE, "f32");
}
