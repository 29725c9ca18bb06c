import { expect, it } from 'vitest';
import { verdictOn } from '../../src/policy/verdict.ts';
import { linksTo } from '../support/site.ts';
import { numbered } from '../support/web.ts';

const verdict = ({ status = 200, headers = {}, body = '' }) =>
  verdictOn({ url: 'https://a.test/', status, headers, body: Buffer.from(body), target: undefined });

it.each([
  ['Cloudflare', { status: 403, headers: { 'cf-mitigated': 'challenge' } }],
  ['Cloudflare', { body: '<title>Un instant…</title><script>(function(){window._cf_chl_opt = {}})()</script>' }],
  ['AWS', { status: 202, headers: { 'x-amzn-waf-action': 'challenge' } }],
  ['AWS', { body: '<script>window.gokuProps = {}</script>' }],
  ['Vercel', { status: 429, headers: { 'x-vercel-mitigated': 'challenge' } }],
  ['Akamai', { body: '<div id="sec-if-cpt-container"></div>' }],
  ['Akamai', { status: 403, body: '<H1>Access Denied</H1>Reference&#32;&#35;18&#46;5f' }],
  ['DataDome', { status: 403, headers: { 'x-datadome': 'protected' } }],
  ['DataDome', { body: '<p>Enable JS</p><script src="https://ct.captcha-delivery.com/c.js"></script>' }],
  ['Anubis', { body: '<title>Oh noes!</title><script id="anubis_challenge" type="application/json">null</script>' }],
  ['Anubis', { status: 307, headers: { location: 'https://gate.test/.within.website/?redir=x' } }],
])("knows %s's bot check by %j", (name, answer) => {
  expect(verdict(answer)).toMatchObject({ code: 'challenge', message: expect.stringContaining(name) });
});

it.each([
  { body: '<title>Just a moment...</title><p>Why sites ask you to verify you are human.</p>' },
  { body: '<pre>&lt;script id="anubis_challenge"&gt; window._cf_chl_opt = {}; cf-mitigated: challenge</pre>' },
  { body: '<a href="https://geo.captcha-delivery.com/">DataDome</a><!-- <div id="px-captcha"> -->' },
  { body: `${linksTo(...numbered(20))}<div id="px-captcha"></div>` },
  { body: `<p>${'An essay. '.repeat(300)}</p><script>window._cf_chl_opt = {}</script>` },
  { body: '<p>Tea</p><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>' },
  { body: '<p>Tea</p><script src="https://a.edge.sdk.awswaf.com/a/challenge.js"></script>' },
  { body: 'Tea', headers: { 'x-datadome': 'protected' } },
  { body: '<script id="anubis_challenge"></script>', headers: { 'content-type': 'text/plain' } },
  { body: '<title>Just a moment...</title>', status: 404 },
])('takes a page that only talks of a bot check, or is protected by one, for a page: %#', (answer) => {
  expect(verdict(answer)).toEqual({ kind: 'page' });
});

it('notes a password form, and doubts neither that nor a redirect without a secret', () => {
  expect(verdict({ body: '<INPUT name=p TYPE = "Password">' })).toEqual({ kind: 'page', passwordForm: true });
  expect(verdict({ body: '<input data-type=password>' })).toEqual({ kind: 'page' });
  expect(verdict({ status: 302 })).toEqual({ kind: 'page' });
});
