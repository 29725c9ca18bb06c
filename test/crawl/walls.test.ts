// Answers that come in place of the page, whose fault they are, and hosts that are given up.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { hasChromium } from '../support/chromium.ts';
import { crawlInto, dragline } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { render, script } from '../support/rendering.ts';
import { collect, tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, inJob, numbered, randomFrom } from '../support/web.ts';

const ANUBIS = { body: '<title>Wait</title><script id="anubis_challenge">{}</script><p>Weighing your soul</p>' };
const WALLS = [{ status: 401 }, { status: 403 }, { status: 429 }, { status: 500 }, { status: 530 }, ANUBIS];
const QUICK = { retries: 0, maxDelay: 5 };
const flat = (paths, leaf) => (request) => (request.path === '/' ? linksTo(...paths) : leaf(request));

describe('a wall', () => {
  it.each(WALLS)('of %j parks its host in each run that meets it, and costs no page', async (wall) => {
    let isLifted = false;
    const site = await startSite(flat(numbered(30), () => (!isLifted && site.requests().length > 6 ? wall : 'ok')));
    const { dir } = await crawled({ seeds: site.url(), perHost: 1, ...QUICK });
    const { summary } = await crawled({ dir });
    expect(summary).toMatchObject({ fetched: 6, failed: 0, pending: 25, parked: ['127.0.0.1'] });
    expect(site.requests().length - 6).toBeLessThan(2 * 15);
    isLifted = true;
    expect((await crawled({ dir })).summary.statuses).toEqual({ 200: 31 });
  });

  it('that has gone by the time of the test costs no page', async () => {
    const site = await startSite(flat(numbered(9), () => ([4, 5].includes(site.requests().length) ? WALLS[1] : 'ok')));
    expect((await crawled({ seeds: site.url(), perHost: 1 })).summary.statuses).toEqual({ 200: 10 });
  });

  it('is told from a forbidden section in a few requests', async () => {
    const site = await startSite(flat(numbered(150, '/staff/'), () => ({ status: 403 })));
    const { summary } = await crawled({ seeds: site.url(), perHost: 1 });
    expect(summary).toMatchObject({ state: 'finished', statuses: { 200: 1, 403: 150 } });
    expect(site.requests().length - 151).toBeLessThanOrEqual(9);
  });

  it('is not tested for during a pause that the host has asked for', async () => {
    const site = await startSite(flat(['/busy'], () => ({ status: 429, headers: { 'retry-after': '1' } })));
    await crawled({ seeds: site.url(), ...QUICK });
    const [, refused, test] = site.requests();
    expect([test.path, test.at - refused.at > 950]).toEqual(['/', true]);
  });

  it('of 429s that no page came before is not tried at every URL', async () => {
    const site = await startSite(() => ({ status: 429 }));
    const { summary } = await crawled({ seeds: numbered(100).map((path) => site.url(path)), maxDelay: 2 });
    expect([summary.pending, summary.parked, site.requests().length < 40]).toEqual([100, ['127.0.0.1'], true]);
  });
});

it("tries a page's own bot check again, and then neither reads, archives nor lists it", async () => {
  const site = await startSite({ '/': linksTo('/kept'), '/kept': ANUBIS });
  const { at, dir } = await crawled({ seeds: site.url(), retries: 1, text: true, warc: true });
  const { outcome, status, attempts, error, text, warc, title } = at['/kept'];
  expect([outcome, status, attempts, error.code]).toEqual(['failed', 200, 2, 'challenge']);
  expect([text, warc, title]).toEqual([undefined, undefined, undefined]);
  expect((await dragline(['export', dir, '--format', 'sitemap'])).stdout).not.toContain('/kept');
});

it.runIf(hasChromium)("takes a rendered page for incomplete if a bot check answers for the page's data", async () => {
  const page = script(`fetch('/data').then((r) => r.text()).then((text) => (document.title = text))`);
  const site = await startSite({ '/': linksTo('/app'), '/app': page, '/data': ANUBIS });
  const { pages } = await render([site.url(), '--retries', 0]);
  expect(pages['/app'].error).toMatchObject({ code: 'incomplete', message: expect.stringContaining('bot check') });
});

it.each([
  [{ status: 404 }, /\/end answered 404/],
  [{ status: 302, headers: { location: '/' } }, /redirects to .* which leads to no page/],
  [ANUBIS, /Anubis's bot check.*owner can allow/],
])('exits 1 and names the cause if the seed leads only to %j', async (reply, cause) => {
  const site = await startSite({ '/': { status: 301, headers: { location: '/end' } }, '/end': reply });
  expect((await crawlInto([site.url(), '--retries', 0], { exit: 1 })).stderr).toMatch(cause);
});

function givingUp(where) {
  /** Host 2 is down, host 3 asks for a long pause, and host 4 is back after one test. */
  async function startSickWeb() {
    const state = { isMended: false, refusals: 0 };
    const site = await startSite(
      ({ host, path }) => {
        const hasBegun = site.requests().filter((request) => request.host === host).length > 1;
        if (!hasBegun || state.isMended || host.endsWith('1')) return path === '/' ? linksTo(...numbered(3)) : 'ok';
        if (host.endsWith('3')) return { status: 429, headers: { 'retry-after': '3000' } };
        return host.endsWith('4') && ++state.refusals > 4 ? 'ok' : { status: 503 };
      },
      { hosts: 4 },
    );
    return { site, state, seeds: [1, 2, 3, 4].map((host) => site.url('/', host)) };
  }

  it('waits for a parked host, records the URLs of those that stay down, and lets retry bring them back', async () => {
    const { site, state, seeds } = await startSickWeb();
    const { dir, summary, records } = await crawled({ seeds, perHost: 1, giveUp: '1s', ...QUICK, ...where() });
    expect(summary).toMatchObject({ state: 'finished', fetched: 10, failed: 6, parked: [] });
    expect(records.flatMap(({ error }) => error?.code ?? [])).toEqual(Array(6).fill('unavailable'));
    state.isMended = true;
    await dragline(['retry', dir]);
    expect((await crawled({ dir })).summary).toMatchObject({ state: 'finished', fetched: 13, failed: 3 });
    expect(site.requests().filter(({ host }) => host.endsWith('3'))).toHaveLength(2);
  });

  it('ends a pause that began before it was given', async () => {
    const site = await startSite(() => ({ status: 503, headers: { 'retry-after': '3000' } }));
    const { dir } = await crawled({ seeds: site.url(), maxTime: '1500ms', ...where() });
    await crawled({ dir, giveUp: '1m' });
    const [{ error }] = await inJob(dir, (job) => collect(job.records()));
    expect([error.code, site.requests().length]).toEqual(['unavailable', 1]);
  });
}

describe('--give-up', () => givingUp(() => ({})));

describe.runIf(hasPostgres)('--give-up in a shared job', () => {
  const server = usePostgres();
  givingUp(() => {
    const { store, name } = server.newJob();
    return { store, name };
  });
});

const FORM = '<form method=post action=/login><input name=user><input type=password name=pin></form>';
const SHUT_OUT = [{ status: 401 }, { status: 403 }, { status: 302, headers: { location: '/sso' } }, FORM];

describe('a session that the crawler cannot renew', () => {
  const SESSION = { header: 'Cookie: sid=1', perHost: 1, allowPrivate: true };
  const titled = (title) => `<title>${title}</title>${FORM}`;
  const moved = (location, status = 302) => ({ status, headers: { location } });

  it.each([
    ['/tor?next=/', 1],
    ['/realms/club/auth?redirect_uri=http%3A%2F%2Fclub', 2],
  ])('is missed from the start if the seed leads to a form at %s', async (to, host) => {
    const site = await startSite(({ path }) => (path === '/' ? moved(site.url(to, host)) : titled('Club')), {
      hosts: 2,
    });
    expect((await crawled({ seeds: site.url(), ...SESSION })).at[to].error.code).toBe('logged-out');
  });

  it('holds on a site whose home page always refreshes to the log-in page', async () => {
    const site = await startSite({
      '/': '<meta http-equiv=refresh content="0;url=/login">',
      '/login': moved('/in'),
      '/in': 'Hello',
    });
    expect((await crawled({ seeds: site.url(), ...SESSION })).summary).toMatchObject({ fetched: 3, gaps: [] });
  });

  it("is refused if its own cookies have expired, though another site's have not", async () => {
    const site = await startSite(() => 'What strangers see');
    const cookies = join(tempDir(), 'cookies.txt');
    writeFileSync(cookies, '127.0.0.1\tFALSE\t/\tFALSE\t1\tsid\t1\nother.test\tFALSE\t/\tFALSE\t0\tsid\t2\n');
    await expect(crawled({ seeds: site.url(), cookies })).rejects.toThrow(/Every cookie for 127.0.0.1 .* has expired/);
    expect(site.paths()).toEqual([]);
  });

  it.each([
    ['a permanent redirect', moved('/login', 301)],
    ['a refresh', '<meta http-equiv="Refresh" content="0; URL=/login">'],
    ['a script that leaves', script(`top.location.href = '/login'`)],
    ['the log-in page', titled('Anmelden')],
  ])('is seen to end in %s, even after pages with forms of their own', async (_, shutOut) => {
    let hasEnded = false;
    const site = await startSite(({ path }) => {
      hasEnded ||= path === '/p0';
      if (hasEnded) return path === '/login' ? FORM : shutOut;
      if (path === '/') return linksTo(...numbered(4, '/settings/'));
      return titled('Settings') + (path === '/settings/3' ? linksTo(...numbered(5)) : '');
    });
    const { summary } = await crawled({ seeds: site.url(), ...SESSION });
    expect(summary).toMatchObject({ fetched: 5, pending: 5, parked: ['127.0.0.1'] });
  });
});

// A stranger, or a wall, is given one of the answers above. The site's own refusals are those of /staff/.
it.each(Array.from({ length: 12 }, (_, n) => n))(
  'records each page truly or counts it in a gap, as walls and sessions come and go on random site %i',
  async (n) => {
    const random = randomFrom(n + 500);
    const paths = ['/', ...numbered(40), ...numbered(random(12), '/staff/')];
    const links = paths.map(() => [paths[random(paths.length)]]);
    for (let page = 1; page < paths.length; page++) links[random(Math.min(page, 41))].push(paths[page]);
    const logsIn = n % 2 === 1;
    const state = { isCalm: false, wall: undefined, wallLeft: 0, openLeft: 5 + random(20), sessionLeft: 0 };
    const site = await startSite(({ path }, { req }) => {
      if (path === '/login' && req.method === 'GET') return FORM;
      if (path === '/login') return (state.sessionLeft = 15 + random(30)) && 'Welcome';
      if (!state.isCalm && state.wallLeft === 0 && state.openLeft-- === 0)
        Object.assign(state, {
          wall: WALLS[random(WALLS.length)],
          wallLeft: 1 + random(20),
          openLeft: 15 + random(20),
        });
      if (!state.isCalm && state.wallLeft > 0 && state.wallLeft--) return state.wall;
      if (logsIn && state.sessionLeft-- <= 0) return SHUT_OUT[(n >> 1) % SHUT_OUT.length];
      if (path.startsWith('/staff/')) return { status: 403 };
      return `<title>${path}</title>${linksTo(...links[paths.indexOf(path)])}`;
    });
    const login = logsIn ? { url: '/login', fields: { user: 'ann', pin: '7' } } : undefined;
    const options = { seeds: site.url(), perHost: 1 + random(4), login, ...QUICK };
    const isTrue = ([path, { status, title }]) => (path.startsWith('/staff/') ? status === 403 : title === path);

    const { dir, at, summary } = await crawled(options);
    const untrue = Object.entries(at).filter((entry) => !isTrue(entry));
    const problems = untrue.filter(([, { outcome, status }]) => outcome === 'failed' || status >= 429);
    expect(untrue).toEqual(problems);
    expect(summary.problems).toBe(problems.length);
    if (Object.keys(at).length < paths.length) expect(summary.gaps).not.toEqual([]);

    state.isCalm = true;
    await inJob(dir, (job) => job.retry());
    const mended = await crawled({ ...options, dir });
    expect(Object.entries(mended.at).filter(isTrue)).toHaveLength(paths.length);
    expect(mended.summary.gaps).toEqual([]);
  },
);
