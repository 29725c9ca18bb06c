// A page's outlinks as it stores them: sets of URL numbers, each sorted and written as the gaps between neighbours.
// MessagePack gives a small number few bytes, and the links that a page is the first to name have gaps of one.

export type PackedOutlinks = [sameDepth: number[], deeper: number[]];

export function packNumbers(numbers: number[]): number[] {
  const gaps = [];
  let last = 0;
  for (const number of Uint32Array.from(numbers).sort()) {
    if (number > last) gaps.push(number - last);
    last = number;
  }
  return gaps;
}

export function unpackNumbers(gaps: number[]): number[] {
  const numbers = [];
  let last = 0;
  for (const gap of gaps) {
    last += gap;
    numbers.push(last);
  }
  return numbers;
}
