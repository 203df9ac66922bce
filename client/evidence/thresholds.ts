import { z } from "zod";

/** The bounds of the paper's Table 7. All are inclusive. */
export const thresholdsSchema = z.strictObject({
  apc: z.number().min(0).max(1).default(0.7),
  deltaApc: z.number().min(-1).max(1).default(0.15),
  deltaAcc: z.number().min(-1).max(1).default(0.05),
  var: z.number().min(0).max(1).default(0.02),
  deltaAccCap: z.number().min(-1).max(1).default(-0.02),
  retention: z.number().min(0).default(0.8),
});

export type Thresholds = z.output<typeof thresholdsSchema>;
