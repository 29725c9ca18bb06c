// A large job with every output, written through the real store and archive but with no crawl, which is quicker.
import { createHash } from 'node:crypto';
import { jobToSave, settingsFor } from '../../dist/options/saved.js';
import { Spool } from '../../dist/fetch/body/spool.js';
import { packExchange } from '../../dist/warc/pack.js';
import { WarcWriter } from '../../dist/warc/writer.js';
import { targetOf } from '../../dist/policy/candidate.js';
import { emptyGroup } from '../../dist/store/lease.js';
import { openerFor } from '../../dist/store/open.js';

const GROUP = 2000;
/** One page in this many is a 404. */
const BROKEN_EVERY = 100;

const urlOf = (n) => `https://example.com/part-${Math.floor(n / 1000)}/page-${n}.html`;

function pageOf(n, count, dir, markdownOf) {
  const url = urlOf(n);
  const title = `Page ${n}`;
  const text = `This is page ${n}. ${'It holds a few words. '.repeat(8)}`;
  const body = Buffer.from(`<title>${title}</title><p>${text}`);
  const status = n % BROKEN_EVERY === 1 ? 404 : 200;
  const fetchedAt = new Date().toISOString();
  const links = [n + 1, n * 7, n >> 1].map((other) => ({ url: urlOf(other % count), text: 'more' }));
  const digest = `sha1:${createHash('sha1').update(body).digest('hex')}`;
  const record = { url, depth: 0, outcome: 'fetched', status, contentType: 'text/html', bytes: body.length, digest };
  Object.assign(
    record,
    { fetchedAt, durationMs: n % 200, attempts: 1 },
    status === 200 && { title, text, markdown: markdownOf?.(n) ?? text },
  );
  const spool = new Spool(dir);
  spool.write(body);
  const wire = {
    requestHead: Buffer.from(`GET ${new URL(url).pathname} HTTP/1.1\r\nHost: example.com\r\n\r\n`),
    responseHead: Buffer.from(`HTTP/1.1 ${status} \r\nContent-Type: text/html\r\n\r\n`),
    body: spool.finish(),
  };
  const target = { ...targetOf(url, []), role: 'page', priority: 'normal' };
  const result = { target, record, notes: status === 200 ? { links } : undefined, links: [] };
  return { result, exchange: packExchange({ url, date: fetchedAt, wire }, dir) };
}

export async function storeJob(dir, count, markdownOf) {
  const store = await (await openerFor({ dir })).create();
  const settings = settingsFor({ text: true, markdown: true, warc: true }, undefined);
  const lease = await store.lease(() => jobToSave(settings, [], urlOf(0), false));
  const writer = await WarcWriter.open(dir, []);
  for (let first = 0; first < count; first += GROUP) {
    const pages = Array.from({ length: Math.min(GROUP, count - first) }, (_, n) =>
      pageOf(first + n, count, dir, markdownOf),
    );
    const results = pages.map(({ result }) => result);
    const { locations, grown } = await writer.write(await Promise.all(pages.map(({ exchange }) => exchange)));
    results.forEach(({ record }, n) => (record.warc = locations[n]));
    await store.add({ seeds: results.map(({ target }) => target), seedRules: [], move: false, unread: false });
    await lease.commit({ ...emptyGroup(), results, archives: grown }, 0);
  }
  await writer.close();
  await lease.release();
  await store.close();
}
