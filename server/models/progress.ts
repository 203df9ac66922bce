export interface ModelProgress {
  /** For example "Downloading model.safetensors" or "Converting to GGUF (f16)". */
  activity: string;
  /** In bytes. A notice has a total of 0. */
  done: number;
  total: number;
}

export type OnProgress = (progress: ModelProgress) => void;
