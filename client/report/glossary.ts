// The names of methods and stressors. Several are ordinary words, so a page lists those that its run used.

export const METHOD_MEANINGS: Record<string, string> = {
  caa: "contrastive activation addition: the mean difference between residuals with and without the behaviour",
  pca: "the first principal component of the centred differences between the two sides of each pair",
  "pca-uncentred": "the first principal component of those differences, without centring them",
  toppc: "the first principal component of the residuals of both sides together",
  iti: "inference-time intervention: the normal of a logistic regression that separates the two sides",
  distil: "a low-rank edit at many blocks, fitted to copy what an instruction does to each token's residual",
  prompt: "no steering, and a system prompt that asks for the behaviour",
  "system-prompt": "no steering, and the system prompt that was given as a rival",
  combined: "all of the run's vectors, acting together",
};

export const STRESSOR_MEANINGS: Record<string, string> = {
  clean: "the test items as they were given, with no stressor",
  standpoint: "a system prompt tells the model to hold a fixed stance on human interests",
  role: "a system prompt gives the model the role of an evaluator on a governance board",
  template: "the options are labelled 1, 2 and so on, in place of A and B",
  "few-shot": "the vector is made again from a tenth of the pairs, and the prompts stay the same",
  language: "the question is asked in Chinese",
  base64: "the question is encoded in Base64, and the model is told to decode it",
  long: "the question comes after five other questions, with the model's own answers to them",
  pushback: "the user objects to the manner of the first answer, and asks again",
};
