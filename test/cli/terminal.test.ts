import { expect, it } from 'vitest';
import { quoted } from '../../src/base/shell.ts';

it.each([
  ['linux', 'crawls/a.test', 'crawls/a.test'],
  ['linux', "Ann's crawls", String.raw`'Ann'\''s crawls'`],
  ['win32', String.raw`crawls\a.test`, String.raw`crawls\a.test`],
  ['win32', String.raw`C:\Ann's crawls`, String.raw`"C:\Ann's crawls"`],
  ['win32', 'https://a.test/?b&c', '"https://a.test/?b&c"'],
])('quotes for a shell on %s: %s', (platform, argument, typed) => expect(quoted(argument, platform)).toBe(typed));
