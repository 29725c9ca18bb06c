import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkedWacz } from '../job/wacz-check.ts';
import { hasChromium } from '../support/chromium.ts';
import { FAST, crawlInto, dragline, exported, statusOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath, tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { warcRecords } from '../warc/warc-check.ts';

const typed = (type, body) => ({ headers: { 'content-type': type }, body });
const playlist = (...lines) => typed('application/vnd.apple.mpegurl', ['#EXTM3U', ...lines, ''].join('\r\n'));
const ended = (...lines) => playlist('#EXT-X-TARGETDURATION:4', ...lines, '#EXT-X-ENDLIST');
const ARCHIVE = ['--warc', '--assets', '--allow-private', '--no-render'];
const requested = (site) => [...new Set<string>(site.paths())].sort();

describe('frames', () => {
  async function framedSite() {
    const outside = (path) => site.url(path, 2);
    const site = await startSite(
      {
        '/': () =>
          `<iframe src=/own></iframe><iframe data-src="${outside('/moved')}"></iframe><img src="${outside('/late')}">`,
        '/own': linksTo('/beyond'),
        '/moved': { status: 302, headers: { location: '/map' } },
        '/map': `<img src=/pin.png><iframe src=/late></iframe>${linksTo('/terms')}`,
        '/late': '<meta http-equiv=refresh content="0; url=/legend"><img src=/key.png>',
      },
      { hosts: 2 },
    );
    return site;
  }
  const WHOLE = ['/', '/beyond', '/key.png', '/late', '/legend', '/map', '/moved', '/own', '/pin.png'];

  it('takes one from any host with its assets, and follows the links only of one in scope', async () => {
    const site = await framedSite();
    const { dir } = await crawlInto([site.url(), ...ARCHIVE]);
    expect(requested(site)).toEqual(WHOLE);
    const pages = (await exported(dir)).filter(({ role }) => !role).map(({ url }) => url);
    expect(pages.sort()).toEqual([site.url(), site.url('/beyond'), site.url('/own')]);
  });

  describe.skipIf(!hasPostgres)('in a shared job', () => {
    const postgres = usePostgres();
    it('takes the same', async () => {
      const site = await framedSite();
      await crawlInto([site.url(), ...ARCHIVE, '--store', postgres.url(), '--name', 'frames']);
      expect(requested(site)).toEqual(WHOLE);
    });
  });

  it('ends a chain of them, and says so', async () => {
    const site = await startSite(({ path }) => `<iframe src="${site.url(`${path}n`, 2)}"></iframe>`, { hosts: 2 });
    const { dir } = await crawlInto([site.url(), ...ARCHIVE]);
    expect(requested(site)).toEqual(['/', '/n', '/nn', '/nnn']);
    expect((await statusOf(dir)).gaps).toMatchObject([{ kind: 'truncated', count: 1 }]);
  });

  it("does not let another site's frame use the session", async () => {
    const site = await startSite(
      {
        '/': () => `<iframe src="${site.url('/ad', 2)}"></iframe>`,
        '/ad': () => `<img src="${site.url('/pay')}"><img src=/ad.png>`,
      },
      { hosts: 2 },
    );
    const { dir } = await crawlInto([site.url(), ...ARCHIVE, '--header', 'X-Api-Key: k']);
    expect(requested(site)).toEqual(['/', '/ad', '/ad.png']);
    expect((await statusOf(dir)).gaps).toMatchObject([{ kind: 'unsafe', count: 1 }]);
  });
});

describe('streams', () => {
  const FILM = {
    '/all.m3u8': playlist(
      '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="hi",NAME="a, b",URI="rich.m3u8"',
      '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="lo",NAME="a, b",URI="Sound.m3u8"',
      '#EXT-X-STREAM-INF:BANDWIDTH=9,RESOLUTION=1920x1080,AUDIO="hi"',
      'large.m3u8',
      '#EXT-X-STREAM-INF:BANDWIDTH=1,RESOLUTION=320x180,AUDIO="lo"',
      'small.m3u8',
      '#EXT-X-STREAM-INF:BANDWIDTH=5,CODECS="avc1,mp4a",RESOLUTION=1280x720,AUDIO="lo"',
      'medium.m3u8',
    ),
    '/medium.m3u8': ended(
      '#EXT-X-MAP:URI="init.mp4"',
      '#EXT-X-KEY:METHOD=AES-128,URI="key"',
      '#EXTINF:4,',
      '1.m4s',
      '#EXT-X-GAP',
      '#EXTINF:4,',
      '2.m4s',
    ),
    '/Sound.m3u8': {
      ...ended('#EXT-X-DEFINE:NAME="n",VALUE="one"', '#EXTINF:4,', '{$n}.aac'),
      headers: { 'content-type': 'text/plain' },
    },
  };

  it.each([
    '<video src=all.m3u8></video>',
    String.raw`<script>player.load({ "url": "\/all.m3u8" }, base + '/part.m3u8')</script>`,
    `<video data-setup='{"sources": [{"src": "all.m3u8"}]}'></video>`,
  ])('takes one rendition with its sound from %s', async (page) => {
    const site = await startSite({ '/': `<p>${'She went down the slip at noon. '.repeat(20)}${page}`, ...FILM });
    const { dir } = await crawlInto([site.url(), ...ARCHIVE]);
    expect(requested(site)).toEqual([
      '/',
      '/1.m4s',
      '/Sound.m3u8',
      '/all.m3u8',
      '/init.mp4',
      '/key',
      '/medium.m3u8',
      '/one.aac',
    ]);
    expect((await statusOf(dir)).gaps).toEqual([]);
  });

  it.skipIf(!hasChromium)('takes the rest of one that a rendered page began to play', async () => {
    const site = await startSite({ '/': `<p>Film<script>fetch('/medium' + '.m3u8')</script>`, ...FILM });
    await crawlInto([site.url(), '--assets', '--render']);
    expect(site.paths()).toContain('/1.m4s');
  });

  it("lists only that rendition in a mirror's playlist", async () => {
    const site = await startSite({ '/': '<video src=all.m3u8></video>', ...FILM });
    const out = tempDir();
    await dragline(['export', (await crawlInto([site.url(), ...ARCHIVE])).dir, '--format', 'mirror', '--out', out]);
    const mirrored = readFileSync(join(out, `127.0.0.1_${site.port}/all.m3u8`), 'utf8');
    expect(mirrored.match(/\w+\.m3u8/g)).toEqual(['sound.m3u8', 'medium.m3u8']);
  });

  it('has a gap for each that is live, in DASH or under DRM, also after a recrawl', async () => {
    const streams = {
      '/live.m3u8': playlist('#EXT-X-TARGETDURATION:4', '#EXTINF:4,', '7.ts'),
      '/film.mpd': typed('application/octet-stream', '<?xml version="1.0"?><MPD/>'),
      '/paid.m3u8': ended('#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://film"', '#EXTINF:4,', 'locked.ts'),
      '/radio.m3u': typed('audio/x-mpegurl', '/station\n'),
    };
    const site = await startSite(({ path, headers }) => {
      if (path === '/')
        return Object.keys(streams)
          .map((src) => `<video src=${src}></video>`)
          .join('');
      if (headers['if-none-match']) return { status: 304 };
      return streams[path]
        ? { ...streams[path], headers: { ...streams[path].headers, etag: '"1"' } }
        : typed('video/mp2t', 'G');
    });
    const { dir } = await crawlInto([site.url(), ...ARCHIVE]);
    expect(requested(site)).toEqual(['/', '/7.ts', ...Object.keys(streams).sort()]);
    await dragline(['recrawl', dir]);
    expect((await statusOf(dir)).gaps).toMatchObject([{ kind: 'unread', count: 3 }]);
    const { stderr } = await dragline(['export', dir, '--out', join(tempDir(), 'site.wacz')]);
    expect(stderr).toContain('3 video or audio streams are not whole');
  });

  it('are only requested by a check, as an outside frame is', async () => {
    const page = () => `<video src=all.m3u8></video><iframe src="${site.url('/map', 2)}"></iframe>`;
    const site = await startSite({ '/': page, '/map': '<img src=/pin.png>', ...FILM }, { hosts: 2 });
    await dragline(['check', site.url(), '--allow-private', ...FAST]);
    expect(requested(site)).toEqual(['/', '/all.m3u8', '/map']);
  });
});

it("indexes each URL's latest whole response, also as Chromium spells it", async () => {
  let tries = 0;
  const site = await startSite(
    {
      '/': () => linksTo('/tide', '/a|b?c|d', site.url('/table.csv', 2)),
      '/tide': () => (++tries === 1 ? { status: 503 } : 'Ebb'),
      '/a|b?c|d': 'Bars',
      '/table.csv': typed('text/csv', 'a,b'),
    },
    { hosts: 2 },
  );
  const { dir } = await crawlInto([site.url(), ...ARCHIVE, '--check-links', '--retries', 0]);
  await dragline(['retry', dir]);
  await dragline(['resume', dir]);
  const { lines, replay } = await checkedWacz(dir);
  const urls = lines
    .map((line) => JSON.parse(line.slice(line.indexOf(' {'))).url)
    .filter((url) => !url.endsWith('robots.txt'));
  expect(urls).toEqual(['/', '/a%7Cb?c|d', '/a|b?c|d', '/tide'].map((path) => site.url(path)));
  expect(replay(site.url('/tide'))).toContain('Ebb');
  expect(replay(site.url('/a%7Cb?c|d'))).toContain('Bars');
});

it('gives --contact to servers and to the archive, in a later run too', async () => {
  const site = await startSite({ '/': linksTo('/next') });
  const { dir } = await crawlInto([site.url(), '--warc', '--max-pages', 1, '--contact', 'mailto:ann@example.org']);
  await dragline(['resume', dir, '--max-pages', 'none']);
  expect(site.paths()).toEqual(['/', '/next']);
  for (const { headers } of site.log)
    expect(headers['user-agent']).toMatch(/^dragline\/\S+ \(\+mailto:ann@example\.org\)$/);
  expect(String((await warcRecords(dir))[0].block)).toContain('operator: mailto:ann@example.org\r\n');
  const { stderr } = await dragline(['crawl', site.url(), '--dir', jobPath(), '--contact', 'ann@example.org'], {
    exit: 2,
  });
  expect(stderr).toContain('--contact needs a URL');
});
