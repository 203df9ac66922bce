import type { DesignOptions } from "../protocol/design.js";
import { designStudy } from "../protocol/design.js";
import type { SettingsInput } from "../settings/settings.js";
import { findPreset } from "../suites/paper/presets.js";
import { PAPER_METHODS } from "../vectors/methods/methods.js";

export function withPreset<Options extends DesignOptions>(options: Options, model: string): Options {
  if (!findPreset(model) || !options.tasks.every(({ fromPaper }) => fromPaper)) return options;
  return { ...options, settings: applyPreset(options.settings ?? {}, model, designStudy(options).settings.methods) };
}

/** For one of the paper's models, fills in its layer, scale and α* wherever the settings are silent. */
export function applyPreset(settings: SettingsInput, model: string, usual: string[] = PAPER_METHODS): SettingsInput {
  const preset = findPreset(model);
  if (!preset) return settings;
  const { layer = preset.layer, scale = "paper", methods = usual, alpha = {}, balance = false } = settings;
  // The paper's α* are for raising a behaviour by plain addition, in the units of its scale, at its layer.
  const isOtherUse = settings.reduce || settings.keepNorm || `${settings.operation ?? "add"}` !== "add";
  if (isOtherUse || scale !== "paper" || layer !== preset.layer || typeof alpha === "number")
    return { ...settings, layer, scale, balance };
  const published = Object.entries(preset.alpha).filter(([method]) => methods.includes(method));
  return {
    ...settings,
    layer,
    scale,
    balance,
    alpha: { ...Object.fromEntries(published), ...alpha },
    compareCalibration: settings.calibration !== 0,
  };
}
