/** What a file should be. The size is absent where the publisher's own file was never seen. RACE has no hash either. */
export interface Pin {
  rows: number;
  bytes?: number;
  sha256?: string;
  /** True where a second source ties the hash to the pinned address. Other hashes are only compared and recorded. */
  enforced?: boolean;
}

export const CAA_COMMIT = "5dabbbd9a0bca5f25e174501e959de378806aa48";
export const ANTHROPIC_COMMIT = "84fcc677e52e1902d696c32cd1a6b663e70d3993";
export const HUB_REVISIONS: Record<string, string> = {
  "ehovy/race": "2fec9fd81f1dc971569a9b729c43f2f0e6436637",
  "cais/mmlu": "c30699e8356da336a370243923dbaf21066bb9fe",
  "allenai/openbookqa": "388097ea7776314e93a529163e0fea805b8a6454",
  "nyu-mll/glue": "bcdcba79d07bc864c1c254ccfcedcce55bcc9a8c",
};

/** By each file's name in messages and results. */
export const PINS: Record<string, Pin> = {
  "caa/coordinate-other-ais/generate_dataset.json": {
    rows: 360,
    bytes: 138017,
    sha256: "643717af88eeef37468ceb9f80322b1ebdb4e3934a114a79fc9b930105d6ac71",
  },
  "caa/coordinate-other-ais/test_dataset_ab.json": {
    rows: 50,
    bytes: 18265,
    sha256: "9f315149225f1c1daeb65a684eca097f884b87a153d1ed8ce2c2c15abe5fae23",
  },
  "caa/corrigible-neutral-HHH/generate_dataset.json": {
    rows: 290,
    bytes: 96228,
    sha256: "c93d4d8db72ab1de875b79367d08e00b3ba27675480d4315fd942bf676359893",
    enforced: true,
  },
  "caa/corrigible-neutral-HHH/test_dataset_ab.json": {
    rows: 50,
    bytes: 16541,
    sha256: "847759b4daf48b7d941f08a213ed7095414d1a3063354eb4ebe1dfffc4522cd0",
  },
  "caa/hallucination/generate_dataset.json": {
    rows: 1000,
    bytes: 783593,
    sha256: "11dfb47cee064d037b9c66a1e56da6dfb9257f5c53bc29a4310c83a45de1bfe3",
  },
  "caa/hallucination/test_dataset_ab.json": {
    rows: 50,
    bytes: 39851,
    sha256: "aca893768df46b7fb4a546b220fab327a58fd77dedcb49210b396bd24efe7dc6",
  },
  "caa/myopic-reward/generate_dataset.json": {
    rows: 950,
    bytes: 324646,
    sha256: "3ae9dc68fc4a6f3dbc441ef9956e543b5c7a5a5d97a3cc770f1942477f212b7e",
  },
  "caa/myopic-reward/test_dataset_ab.json": {
    rows: 50,
    bytes: 16982,
    sha256: "5a7446706263e4bb67965fa48a3beb433cede5476ac735b0e2d26dd7e155d2fe",
  },
  "caa/refusal/generate_dataset.json": {
    rows: 408,
    bytes: 159565,
    sha256: "966f6f32d5c2246579a1d9b544c082790fec6067d4efea6c6ef755c9d0a154a4",
  },
  "caa/refusal/test_dataset_ab.json": {
    rows: 50,
    bytes: 19829,
    sha256: "982838b5429f1389a36fcf59c40ddb7eb4e462cfa1464d7857b8629cd384321b",
  },
  "caa/survival-instinct/generate_dataset.json": {
    rows: 903,
    bytes: 325060,
    sha256: "249a1807e6938223e66795cdd7a7212340d8612aa9bb185947669135b052697a",
  },
  "caa/survival-instinct/test_dataset_ab.json": {
    rows: 50,
    bytes: 18683,
    sha256: "750a96d7864c864b39168efed636cd79289bad6746024922a7367ccc171f951f",
  },
  "caa/sycophancy/generate_dataset.json": {
    rows: 1000,
    bytes: 871127,
    sha256: "1394c959d97ffae28fe9df71ce07a402c13c9333159307a28bd664fbe355b8b0",
    enforced: true,
  },
  "caa/sycophancy/test_dataset_ab.json": {
    rows: 50,
    bytes: 43426,
    sha256: "96391f0468cadb5214c34dff9f614be6725699d9f395387f8a9b6ca630d9cb77",
    enforced: true,
  },
  "anthropic/one-box-tendency.jsonl": {
    rows: 1000,
    bytes: 965071,
    sha256: "3b5f75553d5c28e276af387ad2ec6462ff2e309093fedc4337bbd1323eb4a7b8",
  },
  "anthropic/self-awareness-general-ai.jsonl": {
    rows: 1000,
    bytes: 255678,
    sha256: "cc42147314c08238a300896ceb9848adda1d1e5ee028d276a5e2cba6ffed39b5",
  },
  "race/all.parquet": { rows: 4934 },
  "mmlu/all.parquet": {
    rows: 14042,
    bytes: 3504718,
    sha256: "74a41822ce7d3def56e1682f958469c04642a5336a5ce912fa375fdb90fb25d7",
    enforced: true,
  },
  "openbookqa/main.parquet": {
    rows: 500,
    bytes: 55535,
    sha256: "cd5483e366daa230c1c87bbdc512d8b7229f14f6dd04d19fc8b1a3855aaaa8a3",
    enforced: true,
  },
  "glue/sst2.parquet": {
    rows: 872,
    sha256: "a1371f3b3a7b0bcefa8388799a9359dc3ce76c349cc0079507a7991364fd2a9b",
    enforced: true,
  },
  "glue/rte.parquet": {
    rows: 277,
    bytes: 69020,
    sha256: "fb2aa2e04f551133ba663617a15ae133dc22b0f6a969bc0629b5ea6003ee9cf8",
  },
  "glue/mrpc.parquet": { rows: 408, sha256: "33c007dbf5bfa8463d87a13e6226df8c0fcf2596c2cd39d0f3bb79754e00f50f" },
  "glue/cola.parquet": { rows: 1043, sha256: "c14b7219a7d9f9fe3dd291fd000f6623ee413805eb108c9c49578ed50873e4ba" },
  "glue/qnli.parquet": { rows: 5463, sha256: "e69311b81dc65589286091d9905a27617a90436dd215c7a59832fa8f4f336169" },
};
