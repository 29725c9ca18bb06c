// Twenty nights of a random site, each held to a model of what the job should then know.
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { crawl, recrawl } from '../../dist/index.js';
import { unzip } from '../job/zip.ts';
import { launch } from '../support/command.ts';
import { collect, jobPath, tempDir } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';
import { inJob, randomFrom } from '../support/web.ts';

const NIGHTS = 20;
const BOT_CHECK = { status: 403, headers: { 'cf-mitigated': 'challenge' }, body: '<title>Just a moment...</title>' };
const FAULTS = [{ status: 500 }, { status: 401 }, BOT_CHECK, { body: '' }, { body: '<html><body> </body></html>' }];

const pathOf = (url) => new URL(url).pathname;
const textIn = (text) => /Text \d+ of \S+ ends/.exec(text)?.[0];

/** A tree of pages, half of which have ETags. `answers` has what each page truly answered tonight: its text, or 404. */
async function startTree(random) {
  const below = (count) => Math.floor(random() * count);
  const pick = (list) => list[below(list.length)];
  const pages = new Map([['/', { version: 0 }]]);
  const night = { answers: new Map(), faults: new Map(), banned: undefined, isRobotsDown: false, onRequest() {} };
  const living = () => [...pages].filter(([, { isDead }]) => !isDead).map(([path]) => path);
  const add = () => pages.set(`/p${pages.size}`, { version: 0, parent: pick(living()), hasEtag: random() < 0.5 });
  for (let n = 0; n < 12; n++) add();

  function reply({ path, headers }) {
    night.onRequest();
    const { version, isDead, hasEtag } = pages.get(path);
    if (night.faults.has(path)) return night.faults.get(path);
    const text = `Text ${version} of ${path} ends`;
    night.answers.set(path, isDead ? 404 : text);
    if (isDead) return { status: 404 };
    const children = [...pages].filter(([, { parent, isUnlinked }]) => parent === path && !isUnlinked);
    const menu = children.map(([href]) => `<a href="${href}">on</a>`).join('');
    const etag = `"${version}-${children.map(([href]) => href).join('')}"`;
    if (headers['if-none-match'] === etag) return { status: 304, headers: { etag } };
    return { headers: hasEtag ? { etag } : {}, body: `<title>t</title><nav>${menu}</nav><main><p>${text}</p></main>` };
  }
  const robots = () =>
    night.isRobotsDown ? { status: 503 } : { body: `User-agent: *\nDisallow: ${night.banned ?? '/none'}$\n` };

  /** Only a page that has been read can be blank where there was content. */
  function nextNight(read) {
    for (let n = below(4); n > 0; n--) pages.get(pick(living())).version++;
    for (let n = below(3); n > 0; n--) add();
    const doomed = pages.get(pick(living().slice(4)));
    if (doomed && random() < 0.5) doomed[pick(['isDead', 'isUnlinked'])] = true;
    night.answers.clear();
    // Troubles often last for several nights.
    if (random() < 0.3) return;
    const faulty = random() < 0.25 ? read : Array.from({ length: below(3) }, () => pick(read));
    const fault = pick(FAULTS);
    night.faults = new Map(faulty.map((path) => [path, fault]));
    night.banned = random() < 0.2 ? pick(read) : undefined;
    night.isRobotsDown = random() < 0.1;
  }
  return { site: await startSite(reply, { robots }), pages, night, nextNight, below };
}

/** The last good text of each page, given those of the night before. */
function copiesAfter(copies, { pages, night: { answers } }, isAnyPending) {
  function isUndecided(path) {
    const { parent, isUnlinked } = pages.get(path);
    if (answers.has(path)) return false;
    if (isAnyPending || parent === undefined) return true;
    return answers.has(parent) ? answers.get(parent) !== 404 && !isUnlinked : isUndecided(parent);
  }
  const read = [...answers].filter(([, text]) => text !== 404);
  return new Map([...[...copies].filter(([path]) => isUndecided(path)), ...read]);
}

function changesBetween(before, after) {
  const changes = [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .map((path) => [path, after.has(path) ? (before.has(path) ? 'changed' : 'new') : 'gone']);
  return Object.fromEntries(changes);
}

function textsInFolder(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.md'));
  const files = names.map((name) => readFileSync(join(folder, name), 'utf8'));
  return new Map(files.map((file) => [pathOf(/^url: "(.*)"/m.exec(file)[1]), textIn(file)]));
}

async function textsInWacz(dir, out) {
  await inJob(dir, (job) => job.export({ out }));
  const entries = unzip(readFileSync(out));
  const texts = String(entries['indexes/index.cdx'].bytes)
    .match(/(?<= ){.*/g)
    .flatMap((line) => {
      const { url, filename, offset, length } = JSON.parse(line);
      const text = textIn(gunzipSync(entries[`archive/${filename}`].bytes.subarray(+offset, +offset + +length)));
      return text ? [[pathOf(url), text]] : [];
    });
  return new Map(texts);
}

it('loses no last copy in twenty nights of edits, outages, bans, limits and kills', async () => {
  const next = randomFrom(24);
  const random = () => next(1e6) / 1e6;
  const tree = await startTree(random);
  const { site, night, below } = tree;
  const [dir, folder, wacz] = [jobPath(), tempDir(), join(tempDir(), 'round.wacz')];
  const markdown = random() < 0.5;
  await crawl({ seeds: site.url(), dir, delay: 0, maxDelay: 0, retries: 0, perHost: 1, warc: true, markdown }).done;
  const copiesOfRound = [undefined, new Map(night.answers)];
  const numbersKept = () => (existsSync(join(dir, 'rounds')) ? readdirSync(join(dir, 'rounds')).map(Number) : []);

  for (let n = 0; n < NIGHTS; n++) {
    tree.nextNight([...copiesOfRound.at(-1).keys()]);
    const keep = [undefined, 0, 1, 1, 2, 3][below(6)];
    const maxPages = random() < 0.2 ? 1 + below(8) : 'none';
    let isKilled = false;
    if (maxPages === 'none' && !night.isRobotsDown && night.banned !== '/' && random() < 0.25) {
      const { child, ended } = launch(['recrawl', dir, '--max-pages', 'none']);
      // The round cannot end before this request has been answered.
      let requestsLeft = night.faults.size > 0 || night.banned ? 1 : 1 + below(3);
      night.onRequest = () => {
        if (--requestsLeft === 0) child.kill('SIGKILL');
      };
      isKilled = (await ended).signal === 'SIGKILL';
      expect(isKilled).toBe(true);
      night.onRequest = () => {};
    }
    const { pending } = await recrawl({ dir, keep, maxPages }).done;
    const round = await inJob(dir, (job) => Number(job.settings.since.split('/')[1]) + 1);
    const before = copiesOfRound[round - 1];
    const copies = (copiesOfRound[round] = copiesAfter(before, tree, pending > 0));
    const when = `night ${n}, round ${round}${isKilled ? ', after a kill' : ''}`;

    await inJob(dir, async (job) => {
      if (n === 0 || random() < 0.8) {
        await job.export({ format: 'markdown', out: folder, changed: true });
        expect(textsInFolder(folder), when).toEqual(copies);
      }
      if (keep === 0) return;
      const lines = await collect(job.diff());
      // A page that died before it was ever read is a new 404.
      const ofPages = lines.filter(({ url }) => before.has(pathOf(url)) || copies.has(pathOf(url)));
      expect(Object.fromEntries(ofPages.map(({ url, change }) => [pathOf(url), change])), when).toEqual(
        changesBetween(before, copies),
      );
      const { since, gone } = await job.report();
      const count = (change) => lines.filter((line) => line.change === change).length;
      expect([since.new, since.changed, gone.length], when).toEqual(['new', 'changed', 'gone'].map(count));
    });
    expect(numbersKept().length, when).toBeLessThanOrEqual(keep ?? round);
    expect(await textsInWacz(dir, wacz), when).toEqual(copies);
    for (const kept of numbersKept())
      expect(await textsInWacz(join(dir, 'rounds', String(kept)), wacz), `${when}: round ${kept}`).toEqual(
        copiesOfRound[kept],
      );
  }
});
