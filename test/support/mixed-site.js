// A site with a little of everything (redirects, assets, a sitemap, errors and a cookie), for crawls that are killed.
// The kill tests and the soak both hold such a crawl's whole result against that of an unbroken one.
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';

export const MIXED_FLAGS = ['--assets', '--sitemaps', '--find', 'kelp', '--retries', '0'];

const typed = (type, body) => ({ headers: { 'content-type': type }, body });
const moved = (location) => ({ status: 301, headers: { location } });

/** Some pages are linked through a redirect, and some in a spelling that redirects to their own. */
const linkTo = (n) => [`/p/${n}`, `/p/${n}?utm_source=list`, `/old/${n}`][n % 3];

function page(n, pages) {
  const links = [2 * n + 1, 2 * n + 2].filter((child) => child < pages).map(linkTo);
  if (n % 7 === 3) links.push(`/gone/${n}`);
  if (n % 11 === 5) links.push(`/broken/${n}`);
  const anchors = links.map((href) => `<a href="${href}">on</a>`).join('');
  return `<title>${n}</title><link rel=stylesheet href=/style.css><img src="/img/${n % 20}">${'kelp '.repeat(n % 4)}${anchors}`;
}

function replyTo({ url, headers }, pages) {
  const [, kind, number] = /^\/([\w.]*)\/?(\d*)/.exec(url);
  if (kind === '') return { headers: { 'content-type': 'text/html', 'set-cookie': 'pass=1' }, body: page(0, pages) };
  if (kind === 'robots.txt') return typed('text/plain', 'User-agent: *\nDisallow: /img/7');
  if (headers.cookie !== 'pass=1') return { status: 403 };
  if (url.includes('?') || kind === 'old') return moved(`/p/${number}`);
  if (kind === 'p') return typed('text/html', page(Number(number), pages));
  if (kind === 'unlinked') return typed('text/html', 'kelp');
  if (kind === 'style.css') return typed('text/css', 'body { background: url(/img/99) }');
  if (kind === 'img') return typed('image/png', number);
  if (kind === 'sitemap.xml')
    return typed('text/plain', [1, 2, 3].map((n) => `http://${headers.host}/unlinked/${n}\n`).join(''));
  return { status: kind === 'broken' ? 500 : 404 };
}

/** `instead(request)` may give a reply in place of the site's own. */
export async function startMixedSite({ hosts, pages, latencyMs, instead }) {
  let requests = 0;
  const answer = async (request, response) => {
    requests++;
    await sleep(requests % (2 * latencyMs));
    const { status = 200, headers, body } = instead?.(request) ?? replyTo(request, pages);
    response.writeHead(status, headers).end(body);
  };
  const servers = [];
  for (let host = 1; host <= hosts; host++) {
    const server = createServer((request, response) => void answer(request, response));
    await once(server.listen(0, `127.0.0.${host}`), 'listening');
    servers.push(server);
  }
  return {
    seeds: servers.map((server) => `http://${server.address().address}:${server.address().port}/`),
    requests: () => requests,
    stop() {
      for (const server of servers) server.close().closeAllConnections();
    },
  };
}

/**
 * All of a job's result that must not depend on kills, as sorted lines. Records come from the file itself, since an export
 * would hide a repeat. An asset's depth and `via` depend on which page was first, and each run asks for robots.txt.
 */
export function resultOf(dir, { skipped: _skipped, ...summary }) {
  const records = readFileSync(join(dir, 'pages.jsonl'), 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => {
      const record = { ...JSON.parse(line), fetchedAt: undefined, durationMs: undefined, warc: undefined };
      record.renderedWarc &&= true;
      return JSON.stringify(record.role === 'asset' ? { ...record, depth: undefined, via: undefined } : record);
    });
  const responses = readdirSync(dir, { recursive: true })
    .filter((name) => name.endsWith('.warc.gz'))
    .map((name) => readFileSync(join(dir, name)))
    .flatMap((bytes) => (bytes.length > 0 ? gunzipSync(bytes).toString('latin1').split('\r\n\r\n') : []))
    .filter((head) => head.startsWith('WARC/') && /^WARC-Type: response/m.test(head))
    .map((head) =>
      ['Target-URI', 'Payload-Digest'].map((name) => new RegExp(`^WARC-${name}: (\\S+)`, 'm').exec(head)[1]).join(' '),
    )
    .filter((line) => !line.includes('/robots.txt'));
  const inOrder = (a, b) => (a < b ? -1 : 1);
  return { records: records.sort(inOrder), responses: responses.sort(inOrder), summary };
}
