import { randomUUID } from 'node:crypto';
import { readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { hasChromium } from '../support/chromium.ts';
import { FAST, crawlInto, dragline, exported, launch, statusOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, numbered, randomFrom, sorted } from '../support/web.ts';

const FIELDS = { member: 'rower-71', pin: 'oar & lock=9' };
const FIELD_FLAGS = Object.entries(FIELDS).flatMap((field) => ['--login-field', field.join('=')]);
const LOGIN = ['--login', '/gate?step=in', ...FIELD_FLAGS];

const redirect = (location, headers, status = 302) => ({ status, headers: { location, ...headers } });
const form = (action = '/enter') =>
  `<form method=post action="${action}"><input type=hidden name=nonce value=n1><input name=member><input type=password name=pin></form>`;
/** As many sites do, a refusal also deletes the cookie. */
const toGate = () => redirect('/gate?back=%2F&step=in', { 'set-cookie': 'pass=; Max-Age=0; Path=/' });

/** A club whose `/` links to `size` pages. A session lasts `lifetime` requests. `extra` replaces or adds members' pages. */
async function startClub({ size = 3, lifetime = Infinity, refuse = toGate, extra = {}, open = {} } = {}) {
  const paths = numbered(size);
  const sessions = new Map();
  const random = randomFrom(size);
  function newSession() {
    const pass = randomUUID();
    sessions.set(pass, lifetime);
    return `pass=${pass}; Path=/`;
  }
  const site = await startSite(
    async (request, response) => {
      const { path, headers } = request;
      const pass = /pass=([\w-]+)/.exec(headers.cookie ?? '')?.[1];
      request.body = await text(response.req).catch(() => '');
      if (open[path]) return typeof open[path] === 'function' ? open[path](request) : open[path];
      if (path.startsWith('/gate')) return sessions.get(pass) > 0 ? 'You are in already.' : form();
      if (path === '/enter') {
        const isRight = request.body === String(new URLSearchParams({ nonce: 'n1', ...FIELDS }));
        return isRight ? redirect('/lobby', { 'set-cookie': newSession() }) : `${request.body} ${form()}`;
      }
      if (path === '/lobby') return 'Welcome';
      const isIn = sessions.get(pass) > 0;
      if (isIn) sessions.set(pass, sessions.get(pass) - 1);
      await sleep(random(isIn ? 10 : 60));
      if (!isIn) return refuse(request);
      return extra[path] ?? `<title>members</title>${path === '/' ? linksTo(...paths, ...Object.keys(extra)) : ''}`;
    },
    { hosts: 2 },
  );
  return { ...site, sessions, newSession, urls: sorted(['/', ...paths].map((path) => site.url(path))) };
}

function everythingIn(dir) {
  const files = readdirSync(dir, { recursive: true }).map((name) => join(dir, name));
  const read = (path) => (path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path));
  return files
    .filter((path) => statSync(path).isFile())
    .map((path) => read(path).toString('latin1'))
    .join('');
}

async function expectEveryPage(club, dir) {
  const records = await exported(dir);
  expect(sorted(records.map(({ url, title }) => `${url} ${title}`))).toEqual(
    sorted(club.urls.map((url) => `${url} members`)),
  );
}

async function crawlThroughKills(storeFlags) {
  const club = await startClub({ size: 120, lifetime: 25 });
  const dir = jobPath();
  const args = ['crawl', club.url(), '--dir', dir, '--warc', ...FAST, ...LOGIN, ...storeFlags];
  for (const requests of [40, 110]) {
    const { child, ended } = launch(args);
    await waitFor('requests', () => club.requests().length >= requests);
    child.kill('SIGKILL');
    await ended;
  }
  const { stderr } = await dragline(args);
  await expectEveryPage(club, dir);
  const kept = everythingIn(dir) + stderr;
  for (const secret of [FIELDS.member, 'lock=9', ...club.sessions.keys()]) expect(kept).not.toContain(secret);
  expect(kept).not.toMatch(/HTTP\/1.1 302|WARC-Target-URI: \S+(?:gate|enter|lobby)/);
  const usedUp = [...club.sessions.values()].filter((left) => left === 0);
  expect(club.sessions.size - usedUp.length).toBeLessThanOrEqual(3);
}

describe('a session that ends', () => {
  test('costs no page and leaves no secret, through kills', () => crawlThroughKills([]));

  describe.runIf(hasPostgres)('in a shared job', () => {
    const server = usePostgres();
    test('costs no page either', async () => {
      const { store, name } = server.newJob();
      await crawlThroughKills(['--store', store, '--name', name]);
    });
  });

  test.each([
    ['a 401', () => ({ status: 401 }), []],
    ['a bare 403', () => ({ status: 403 }), []],
    ['a redirect to a page that the log-in never met', () => redirect('/anmelden'), []],
    ['another password form', () => '<title>Locked</title><p>Again:</p><form><input type=password name=p></form>', []],
    ['a 403 whose body matches', () => ({ status: 403, body: 'Sitzung ungültig' }), ['--logged-out', 'ung.ltig']],
    [
      'a 200 in another charset',
      () => ({ headers: { 'content-type': 'text/html; charset=latin1' }, body: Buffer.from('ungültig', 'latin1') }),
      ['--logged-out', 'ungültig'],
    ],
    ['a 200 with the log-in form', () => `<input type=hidden name=back>${form('/enter?again')}`, []],
    ['a 403 with the log-in form', () => ({ status: 403, body: form() }), []],
    ['a redirect to the log-in page with a slash added', () => redirect('/gate/?step=in'), []],
    ['a redirect that matches', () => redirect('/expired'), ['--logged-out', '^/expired']],
  ])('is noticed by %s, even if it is shorter than the requests in flight', async (_, refuse, flags) => {
    const club = await startClub({ size: 16, lifetime: 3, refuse });
    await expectEveryPage(club, (await crawlInto([club.url(), ...LOGIN, ...flags])).dir);
  });

  test('costs no page if the way to the log-in page leads through another URL, and back', async () => {
    const waysBack = Object.fromEntries(numbered(8).map((path) => [`/sso${path}`, redirect(path)]));
    const club = await startClub({
      size: 8,
      lifetime: 7,
      refuse: ({ path }) => (path.startsWith('/sso') ? toGate() : redirect(`/sso${path}`)),
      extra: { '/': linksTo(...numbered(8)), ...waysBack },
    });
    const { at } = await crawled({ seeds: club.url(), login: { url: '/gate', fields: FIELDS } });
    expect(numbered(8).map((path) => at[path].title)).toEqual(Array(8).fill('members'));
  });

  test('is not brought about by a redirect that logs out', async () => {
    const club = await startClub({ extra: { '/leave': redirect('/session/logout') } });
    const { summary } = await crawled({ seeds: club.url(), login: { url: '/gate', fields: FIELDS } });
    expect([summary.skipped.unsafe, club.paths().includes('/session/logout')]).toEqual([1, false]);
  });

  test('is noticed although the latest page that worked is open to strangers', async () => {
    const open = { '/': linksTo('/p0', '/about', '/p1', '/p2'), '/about': 'About us' };
    const club = await startClub({ lifetime: 1, refuse: () => ({ status: 403 }), open });
    const { summary } = await crawled({ seeds: club.url(), perHost: 1, login: { url: '/gate', fields: FIELDS } });
    expect(summary.statuses).toEqual({ 200: 5 });
  });

  test.each([
    ['a 401', () => ({ status: 401 })],
    ['a 403', () => ({ status: 403 })],
    ['a redirect', toGate],
    ['the form', () => form()],
  ])('in %s parks the host of a crawl with a header, and costs no page', async (_, refuse) => {
    const club = await startClub({ size: 20, lifetime: 12, refuse });
    const header = () => ['--header', `Cookie: ${club.newSession().split(';')[0]}`];
    const { dir, stderr } = await crawlInto([club.url(), ...header()], { exit: 1 });
    expect(stderr).toMatch(/session has ended, continue with new --cookies, --header/);
    await dragline(['resume', dir, ...header()]);
    await expectEveryPage(club, dir);
  });

  test('before the crawl begins is no finished crawl of the log-in page', async () => {
    const club = await startClub();
    const { stderr } = await crawlInto([club.url(), '--header', 'Cookie: pass=stale'], { exit: 1 });
    expect(stderr).toContain('The site asks for a password');
  });

  test('is refused at once if every cookie has expired', async () => {
    const club = await startClub();
    const file = join(tempDir(), 'cookies.txt');
    writeFileSync(file, '127.0.0.1\tFALSE\t/\tFALSE\t1500000000\tpass\told');
    const { stderr } = await crawlInto([club.url(), '--cookies', file], { exit: 2 });
    expect([stderr.includes('has expired'), club.log]).toEqual([true, []]);
  });

  test('ends a run with --cookies, which goes on with new ones', async () => {
    const club = await startClub({ size: 20, lifetime: 15 });
    const file = join(tempDir(), 'cookies.txt');
    const logIn = () =>
      writeFileSync(file, `127.0.0.1\tFALSE\t/\tFALSE\t0\tpass\t${/=(.*?);/.exec(club.newSession())[1]}`);
    logIn();
    const { dir, stderr } = await crawlInto([club.url(), '--cookies', file, '--logged-out', '/gate'], { exit: 1 });
    expect(stderr).toMatch(/session has ended.*new --cookies/);
    logIn();
    await dragline(['resume', dir, '--cookies', file]);
    await expectEveryPage(club, dir);
  });

  test.runIf(hasChromium)("is renewed for a rendered page's own requests", async () => {
    const page = `<script>fetch('/name').then((r) => r.text()).then((name) => (document.title = name))</script>`;
    const club = await startClub({ lifetime: 1, extra: { '/': page, '/name': 'members' } });
    const { dir } = await crawlInto([club.url(), '--render', '--max-depth', 0, ...LOGIN]);
    expect(await exported(dir)).toMatchObject([{ title: 'members' }]);
  });
});

describe('an answer', () => {
  test('that no session opens fails alone, at the cost of one log-in', async () => {
    const club = await startClub({ extra: { '/board': { status: 401 } } });
    const { at, summary } = await crawled({ seeds: club.url(), login: { url: '/gate', fields: FIELDS } });
    expect([at['/board'].error.code, summary.fetched, club.sessions.size]).toEqual(['logged-out', 4, 2]);
  });

  test('that shows the log-in form to members too is a page, and costs no log-in', async () => {
    const extra = Object.fromEntries(numbered(12, '/news').map((path) => [path, `<title>News</title>${form()}`]));
    const club = await startClub({ extra });
    const { summary } = await crawled({ seeds: club.url(), login: { url: '/gate', fields: FIELDS } });
    expect([summary.fetched, summary.failed, club.sessions.size]).toEqual([16, 0, 1]);
  });

  test('that this account may not see costs no log-in of its own', async () => {
    const extra = Object.fromEntries(numbered(40, '/board/').map((path) => [path, { status: 401 }]));
    const club = await startClub({ extra });
    const { summary } = await crawled({ seeds: club.url(), login: { url: '/gate', fields: FIELDS } });
    expect([summary.fetched, summary.failed, club.sessions.size]).toEqual([4, 40, 2]);
  });

  test('with another form that has the same fields, or from the log-in page itself, is not logged out', async () => {
    const extra = {
      '/profile': form().replace('</form>', '<input name=town></form>'),
      '/': linksTo('/profile', '/gate'),
    };
    const club = await startClub({ extra, open: { '/gate': form() } });
    const { summary } = await crawled({ seeds: club.url(), login: { url: '/gate', fields: FIELDS } });
    expect([summary.statuses, club.sessions.size]).toEqual([{ 200: 3 }, 1]);
  });

  test('that redirects to another route of the one path is not logged out', async () => {
    const extra = { '/old': redirect('/gate?route=shop/cart') };
    const club = await startClub({ extra, open: { '/in': redirect('/gate?route=account/login') } });
    const { summary } = await crawled({ seeds: club.url(), login: { url: '/in', fields: FIELDS } });
    expect([summary.statuses, club.sessions.size]).toEqual([{ 200: 5, 302: 1 }, 1]);
  });

  test('from another site, a script, or a redirect to another page of the same path, is not logged out', async () => {
    const extra = {
      '/old': redirect('/gate?step=help'),
      '/app.js': { headers: { 'content-type': 'text/javascript' }, body: 'name=pin' },
    };
    const club = await startClub({
      extra,
      open: { '/gate?step=help': 'Help', '/theirs': { status: 401, body: 'name=pin' } },
    });
    extra['/p0'] = linksTo(club.url('/theirs', 2));
    const { dir } = await crawlInto([
      club.url(),
      ...LOGIN,
      '--logged-out',
      'name=pin',
      '--check-links',
      '--allow-private',
    ]);
    expect([(await statusOf(dir)).statuses, club.sessions.size]).toEqual([{ 200: 6, 302: 1, 401: 1 }, 1]);
  });
});

describe('a log-in', () => {
  test.each([
    ['a wrong value', {}, ['--login-field', 'pin=hunter2', '--login-field', 'member=x'], /log-in form again/],
    ['a 403', { '/enter': { status: 403 } }, FIELD_FLAGS, /enter answered 403/],
    ['a request for a code', { '/lobby': '<form><input name=app_otp></form>' }, FIELD_FLAGS, /ask for a code/],
    ['a further form', { '/lobby': '<form><input type=password name=b></form>' }, FIELD_FLAGS, /ask for a password/],
    ['a wrong name', {}, ['--login-field', 'password=hunter2'], /no form with the fields "password".*"member", "pin"/],
    ['a missing page', { '/gate': { status: 404 } }, FIELD_FLAGS, /gate answered 404/],
    [
      'a form by GET',
      { '/gate': '<form action=/gate><input name=pin></form>' },
      ['--login-field', 'pin=hunter2'],
      /sent by GET/,
    ],
  ])('that meets %s ends the run before any page, and quotes no value', async (_, open, flags, words) => {
    const club = await startClub({ open });
    const { dir, stderr } = await crawlInto([club.url(), '--login', '/gate', ...flags], { exit: 1 });
    expect(stderr).toMatch(words);
    expect(stderr).not.toContain('hunter2');
    expect([club.paths().includes('/'), await exported(dir)]).toEqual([false, []]);
  });

  test.each([
    ['a form', '/gate', (elsewhere) => form(elsewhere)],
    ['a 307', '/enter', (elsewhere) => redirect(elsewhere, {}, 307)],
  ])('sends nothing to another site that %s names', async (_, path, reply) => {
    const club = await startClub({ open: { [path]: () => reply(club.url('/enter', 2)) } });
    await crawlInto([club.url(), '--login', '/gate', ...FIELD_FLAGS, '--allow-private'], { exit: 1 });
    expect(club.log.filter(({ host }) => host === '127.0.0.2')).toEqual([]);
  });

  test('follows a refresh to its session, but not one that would end it', async () => {
    const open = { '/lobby': '<meta http-equiv=refresh content="900; url=/idle">' };
    const club = await startClub({ open });
    open['/enter'] = { headers: { refresh: '1; url=/wait' } };
    open['/wait'] = '<meta http-equiv="Refresh" content="0;URL=/ticket">';
    open['/ticket'] = () => redirect('/lobby', { 'set-cookie': club.newSession() });
    const { summary } = await crawled({ seeds: club.url(), login: { url: '/gate', fields: FIELDS } });
    expect([summary.fetched, club.paths().includes('/idle')]).toEqual([4, false]);
  });

  test('is tried again after a fault that may pass', async () => {
    let tries = 0;
    const club = await startClub({ open: { '/gate': () => (++tries === 1 ? { status: 502 } : form()) } });
    expect((await crawled({ seeds: club.url(), login: { url: '/gate', fields: FIELDS } })).summary.fetched).toBe(4);
  });

  test('that never opens a page is given up, before the account can be locked', async () => {
    const club = await startClub({ lifetime: 0 });
    const seeds = numbered(30).map((path) => club.url(path));
    const { dir, stderr } = await crawlInto([...seeds, ...LOGIN], { exit: 1 });
    expect(stderr).toMatch(/Not one page[^]*logged out/);
    expect([club.sessions.size, (await statusOf(dir)).problems]).toEqual([2, 30]);
  });

  test('whose value lacks its flag is refused without being printed', async () => {
    const args = ['club.test', '--login', '/gate', '--login-field', 'member=x', 'pin=hunter2'];
    const { stderr } = await crawlInto(args, { exit: 2 });
    expect([stderr.includes('--login-field of its own'), stderr.includes('hunter2')]).toEqual([true, false]);
  });

  test.each([
    ['--login', 'ftp://club.test/', ...FIELD_FLAGS],
    ['--logged-out', '('],
  ])('with a bad %s is a usage error', async (...flags) => {
    const club = await startClub();
    expect((await crawlInto([club.url(), ...flags], { exit: 2 })).stderr).toContain(flags[0]);
    expect(club.log).toEqual([]);
  });
});

describe("a program's login function", () => {
  test('gets a fetch like the global one, and is called again when the session ends', async () => {
    const club = await startClub({ size: 8, lifetime: 5 });
    const seen = [];
    async function login({ fetch }) {
      const nonce = /nonce value=(\w+)/.exec(await (await fetch('/gate')).text())[1];
      const body = new URLSearchParams({ nonce, ...FIELDS });
      const redirected = await fetch(new Request(club.url('/enter'), { method: 'POST', body }));
      const manual = await fetch('/enter', { method: 'POST', body, redirect: 'manual' });
      const guarded = await fetch(club.url('/lobby', 2)).catch((error) => error);
      seen.push([
        redirected.url,
        redirected.redirected,
        manual.status,
        manual.headers.getSetCookie().length,
        guarded.name,
      ]);
    }
    const { summary } = await crawled({ seeds: club.url(), login });
    expect(summary.statuses).toEqual({ 200: 9 });
    expect(seen).toEqual(Array.from({ length: 2 }, () => [club.url('/lobby'), true, 302, 1, 'TypeError']));
  });

  test('that throws ends the run with its message', async () => {
    const club = await startClub();
    const login = () => Promise.reject(new Error('no code came'));
    await expect(crawled({ seeds: club.url(), login })).rejects.toThrow(/Cannot log in.*no code came/);
  });

  test('that never ends does not hold up a stop', async () => {
    const club = await startClub();
    const stopping = new AbortController();
    const login = () => new Promise(() => stopping.abort());
    expect((await crawled({ seeds: club.url(), login, signal: stopping.signal })).summary.pending).toBe(1);
  });
});
