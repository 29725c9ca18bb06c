import { expect, it } from 'vitest';
import { targetOf } from '../../src/policy/candidate.ts';
import { scopeOfSeed, scopesHolding } from '../../src/policy/scope.ts';
import { trapIn } from '../../src/policy/traps.ts';

it.each([
  [
    'host',
    'https://example.com/a',
    ['http://www.example.com/b'],
    ['https://docs.example.com/', 'https://example.com:8443/', 'https://example.com.evil.test/'],
  ],
  [
    'host',
    'http://www.example.com:8080/',
    ['https://example.com/', 'https://example.com:8080/'],
    ['http://example.com:8081/'],
  ],
  ['domain', 'https://shop.example.co.uk/', ['http://a.b.example.co.uk:81/'], ['https://other.co.uk/']],
  ['domain', 'https://kim.github.io/', ['https://www.kim.github.io/'], ['https://lee.github.io/']],
  ['domain', 'http://127.0.0.1/', ['http://127.0.0.1:81/'], ['http://127.1.0.1/']],
  [
    'prefix',
    'https://example.com/docs/start?a=/b/',
    ['http://example.com/docs/', 'https://example.com/%64ocs/x/y'],
    ['https://example.com/docs2/', 'https://example.com/?/docs/'],
  ],
])('draws the %s scope around %s', (scope, seed, inside, outside) => {
  const facts = scopeOfSeed(targetOf(seed, []), scope);
  const holds = (url) => scopesHolding(targetOf(url, []), scope).some((fact) => facts.includes(fact));
  expect([...inside, ...outside].filter(holds)).toEqual(inside);
});

const segments = (count) => Array.from({ length: count }, (_, n) => `/${n}`).join('');

it.each([
  ['/a/a/a', '/a/a/a/a'],
  ['/x/a/b/a/b/a/b/a/', '/x/a/b/a/b/a/b/a/b/'],
  ['/a/1/a/2/a/3/a/4?/b/b/b/b', '/a/b/c/a/b/c/a/b/c/a/b/c/d'],
  [`${segments(30)}/`, segments(31)],
  [`/${'x'.repeat(4082)}`, `/${'x'.repeat(4083)}`],
])('tells a page from a trap (%#)', (page, trap) => {
  expect([page, trap].map((path) => trapIn(targetOf(`http://a.test${path}`, [])) !== undefined)).toEqual([false, true]);
});
