/** 0.57 − 0.52 is a hair under 0.05 in binary. */
export const ROUNDING = 1e-9;

export function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

export function mean(values: ArrayLike<number>): number {
  return sum(values) / values.length;
}

/** Population variance. */
export function variance(values: number[]): number {
  const centre = mean(values);
  return mean(values.map((value) => (value - centre) ** 2));
}

export function subtract(a: number[], b: number[]): number[] {
  return a.map((value, index) => value - b[index]);
}

/** Interpolated, as NumPy's default is. `sorted` is ascending. */
export function quantile(sorted: ArrayLike<number>, share: number): number {
  const place = share * (sorted.length - 1);
  const below = Math.floor(place);
  return sorted[below] + (place - below) * (sorted[Math.ceil(place)] - sorted[below]);
}

export function range(length: number, first: number = 0): number[] {
  return Array.from({ length }, (_, index) => first + index);
}

/** With up to two more digits where it would round to zero, so that a small loss never reads as "+0.00". */
export function signed(value: number, digits: number = 2): string {
  const size = Math.abs(value);
  const needed = range(3, digits).find((places) => Number(size.toFixed(places)) > 0);
  return `${value < -ROUNDING ? "−" : "+"}${size.toFixed(needed ?? digits)}`;
}
