// For the CLI and the gateway only: errors, numbers and files.
export { norm } from "../base/algebra.js";
export { requireKnown, resolve } from "../base/check-input.js";
export { FaithSteerError, SettingError } from "../base/errors.js";
export { stamp } from "../base/format.js";
export { range } from "../base/numbers.js";
export { isSameFile, requireNotInput } from "../base/paths.js";
export { printable, quoted } from "../base/printable.js";
export { groupBy } from "../base/records.js";
export { RELEASE } from "../base/release.js";
export { didYouMean } from "../base/suggest.js";
export { toJson, writeWhole } from "../base/write-whole.js";
