import fc from 'fast-check';
import { expect, it } from 'vitest';
import { crawlableUrl, hostOf, identityOf, originOf, pathOf, portOf } from '../../src/policy/identity.ts';
import { withoutPassword } from '../../src/policy/secrets.ts';
import { SEED } from '../support/scratch.ts';

it.each([
  ['/%7e%41%2d', '/~A-'],
  ['/a%2fb%c3%a9?x=%3d', '/a%2Fb%C3%A9?x=%3D'],
  ['/a%5eb^c?d=%5E^', '/a^b^c?d=%5E^'],
  ['/a/.b/../c/./^?x=/../', '/a/c/^?x=/../'],
  ['/.well-known/..x/.', '/.well-known/..x/'],
  ['/100%?a%', '/100%?a%'],
  ['/?utm_source=a&id=1&FBCLID=b', '/?id=1'],
  ['/?gclid=1', '/'],
  ['/cart;jsessionid=9F?PHPSESSID=1&b&a', '/cart?b&a'],
  ['/?utm=1&x=utm_source', '/?utm=1&x=utm_source'],
  ['/?sort+by=1&sort%20by=2&sorted=3', '/?sorted=3'],
])('knows %s as %s', (path, identity) => {
  expect(identityOf(`http://a.test${path}`, ['sort by'])).toBe(`http://a.test${identity}`);
});

it('ignores a parameter in a route too', () => {
  const routes = ['#/a?tab=1', '#/a?tab=1&n=2', '#/?tab=1'].map((route) =>
    identityOf(`http://a.test/${route}`, ['tab']),
  );
  expect(routes).toEqual(['http://a.test/#/a', 'http://a.test/#/a?n=2', 'http://a.test/']);
});

it('cuts a URL into the same parts as the WHATWG parser', () => {
  const authority = fc.constantFrom(
    'a.test',
    'a.test:81',
    '[::1]',
    '[::1]:444',
    '127.1',
    'ü.test',
    'kim:pw@a.test',
    'x',
  );
  fc.assert(
    fc.property(
      fc.constantFrom('http', 'https'),
      authority,
      fc.string({ unit: fc.constantFrom(...'a:/?#@%[] é.'.split('')) }),
      (scheme, host, rest) => {
        const url = crawlableUrl(`${scheme}://${host}/${rest}`);
        const { hostname, port, origin } = new URL(url);
        expect([hostOf(url), portOf(url), originOf(url), origin + pathOf(url)]).toEqual([
          hostname,
          port && `:${port}`,
          origin,
          url,
        ]);
        expect(hostOf(identityOf(url, []))).toBe(hostname);
      },
    ),
    { seed: SEED, numRuns: 500 },
  );
});

it.each([
  ['http://kim:p@ss:w/rd@proxy.test:3128', 'http://kim@proxy.test:3128'],
  ['kim:pw@proxy.test', 'kim@proxy.test'],
  ['http://proxy.test:3128/', 'http://proxy.test:3128/'],
])('takes the password out of %s', (text, safe) => {
  expect(withoutPassword(text)).toBe(safe);
});
