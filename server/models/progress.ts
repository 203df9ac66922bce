export interface ModelProgress {
  /** For example "Downloading model.safetensors" or "Converting to GGUF (f16)". */
  activity: string;
  /** In bytes. */
  done: number;
  total: number;
}

export type OnProgress = (progress: ModelProgress) => void;
