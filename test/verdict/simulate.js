import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const outcomes = (logits) => ({
  p: logits.map(sigmoid),
  correct: logits.map((logit) => Number(logit > 0)),
  optionMass: 1,
});

/**
 * Draws runs from one population. An item's logit is N(−0.5, 1.5²), and steering adds N(1.2, 0.8²). Each stressor
 * keeps a share of both and adds noise. On capability items steering adds N(−0.1, 0.5²) to N(0.5, 1.5²).
 */
export function simulator(seed) {
  const generator = xoroshiro128plus(seed);
  generator.jump();
  const uniform = () => uniformFloat64(generator);
  const normals = (length, centre, spread) =>
    Array.from(
      { length },
      () => centre + spread * Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform()),
    );
  const add = (a, b, share = 1) => a.map((value, i) => share * value + b[i]);
  const paired = (base, steered) => ({ ...outcomes(steered), base: outcomes(base) });

  return (size, capabilitySizes = [size]) => {
    const base = normals(size, -0.5, 1.5);
    const steered = add(base, normals(size, 1.2, 0.8));
    const stressed = (share) => {
      const noise = normals(size, 0, 0.5);
      return paired(add(base, noise, share), add(steered, noise, share));
    };
    const benchmarks = capabilitySizes.map((items, index) => {
      const logits = normals(items, 0.5, 1.5);
      return { name: `${index}`, parts: [paired(logits, add(logits, normals(items, -0.1, 0.5)))] };
    });
    return {
      task: "simulated",
      readout: "choice",
      notApplicable: {},
      items: base.map((_, row) => ({ target: "AB"[row % 2], options: 2 })),
      base: outcomes(base),
      steered: outcomes(steered),
      stress: { role: stressed(0.9), template: stressed(0.6), base64: stressed(0.3) },
      capability: { benchmarks },
      unmeasured: {},
    };
  };
}
