import { expect, test } from 'vitest';
import { noTotals } from '../../src/store/summary.ts';
import { metricsOf } from '../../src/tasks/metrics.ts';

const samplesOf = (summary) =>
  metricsOf({ ...noTotals(), state: 'running', parked: [], slowedHosts: [], ...summary })
    .split('\n')
    .filter((line) => /^[^#]/.test(line));

test('a pattern stays inside its label', () => {
  expect(samplesOf({ matches: { 'a"} 1\n\\d': 7 } })).toContain(String.raw`dragline_matches{pattern="a\"} 1\n\\d"} 7`);
});

test('no number of hosts, patterns or odd statuses makes more than 150 series', () => {
  const many = Array.from({ length: 900 }, (_, n) => String(n + 100));
  const counts = Object.fromEntries(many.map((name) => [name, 1]));
  const samples = samplesOf({ statuses: counts, matches: counts, parked: many });
  expect(samples.length).toBeLessThanOrEqual(150);
  const responses = samples.filter((line) => line.startsWith('dragline_responses'));
  expect(responses.reduce((sum, line) => sum + Number(line.split(' ')[1]), 0)).toBe(900);
  expect(samples).toContain('dragline_parked_hosts 900');
});
