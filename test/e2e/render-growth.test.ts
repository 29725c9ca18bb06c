// Pages that grow, their screenshots, and what the archive keeps of rendered pages.
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { checkedWacz } from '../job/wacz-check.ts';
import { hasChromium } from '../support/chromium.ts';
import { FAST, crawlInto, dragline, exported, launch, statusOf } from '../support/command.ts';
import { render, script, scriptFile } from '../support/rendering.ts';
import { jobPath, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { archivedPages } from '../warc/warc-check.ts';

const tall = (pixels) => `<div style="height:${pixels}px"></div>`;

/** Adds the next of `count` parts whenever its last line comes into view. */
const feed = (count) =>
  `<div id=items>${tall(1500)}</div><p id=end>end</p>` +
  script(`let n = 0;
    new IntersectionObserver(async ([{ isIntersecting }]) => {
      if (isIntersecting && n < ${count}) items.innerHTML += await (await fetch('/part/' + ++n)).text();
    }).observe(end);`);

const withParts = (pages) =>
  startSite(({ path }) => (path.startsWith('/part/') ? sleep(200, `part${path.slice(6)} ${tall(1500)}`) : pages[path]));

describe.runIf(hasChromium)('pages that grow', () => {
  it('are scrolled to their end, in the window or in a panel', async () => {
    const site = await withParts({
      '/': `<!doctype html>${feed(3)}`,
      '/panel': `<!doctype html><body style="margin:0"><main style="height:100vh;overflow:auto">${feed(3)}</main>`,
    });
    const { pages } = await render([site.url(), site.url('/panel'), '--scroll', '--timeout', '2m']);
    for (const record of [pages['/'], pages['/panel']]) {
      expect(record.text).toBe('part1 part2 part3 end');
      expect(record.truncated).toBeUndefined();
    }
  });

  it('are told of a scroll if they are too short for one', async () => {
    const more = `let n = 0; onscroll = async () => n < 3 && document.body.append(await (await fetch('/word/' + ++n)).text())`;
    const site = await startSite(({ path }) => (path === '/' ? `<body>${script(more)}` : `${path.slice(6)} `));
    const { pages } = await render([site.url(), '--scroll', '--timeout', '2m']);
    expect(pages['/'].text).toBe('1 2 3');
  });

  it('are clicked inside a shadow tree', async () => {
    const more = `const tree = host.attachShadow({ mode: 'open' });
      tree.innerHTML = '<button class=more></button>';
      let n = 0;
      tree.firstChild.onclick = () => n < 3 && tree.append(++n + ' ');`;
    const site = await startSite({ '/': `<div id=host></div>${script(more)}` });
    const { pages } = await render([site.url(), '--click', '.more', '--timeout', '2m']);
    expect(pages['/'].text).toBe('1 2 3');
  });

  it('are read with what they have, and marked, if they never end', async () => {
    const site = await withParts({ '/': `<!doctype html>${feed(Infinity)}` });
    const { pages } = await render([site.url(), '--scroll', '--timeout', '12s', '--retries', 0]);
    expect(pages['/']).toMatchObject({ outcome: 'fetched', text: expect.stringContaining('part2') });
    expect(pages['/'].truncated).toContain('text');
  });

  it('stop growing before they pass --max-size', async () => {
    const site = await startSite({
      '/': tall(2000) + script(`onscroll = () => document.body.innerHTML += '${tall(2000)}' + 'é'.repeat(3000)`),
    });
    const { pages } = await render([site.url(), '--scroll', '--max-size', '30kb', '--timeout', '2m']);
    expect(pages['/']).toMatchObject({ outcome: 'fetched', truncated: ['links', 'text'] });
  });

  it('are clicked while that adds something, and a click that would leave the page is no redirect', async () => {
    const more = `let n = 0; go.onclick = async () => {
      go.disabled = true;
      const html = await (await fetch('/part/' + ++n)).text();
      if (n <= 3) items.innerHTML += html;
      go.disabled = false;
    }`;
    const site = await withParts({
      '/': `<div id=items></div><button hidden class=more></button><button id=go class=more></button>${script(more)}`,
      '/link': '<a class=more href=/next>stays</a>',
      '/next': 'next',
    });
    const { pages } = await render([site.url(), site.url('/link'), '--click', '.more', '--timeout', '2m']);
    expect(pages['/'].text).toBe('part1 part2 part3');
    expect(site.paths().filter((path) => path.startsWith('/part/'))).toHaveLength(4);
    expect([pages['/link'].text, pages['/link'].redirect, pages['/next'].text]).toEqual(['stays', undefined, 'next']);
  });

  it('keep every row of a list that drops, reuses or shifts its rows', async () => {
    const range = `Array.from({ length: Math.min(22, 90 - first) }, (_, n) => first + n)`;
    const windowed = (draw) =>
      `<!doctype html><div id=list style="height:4500px;position:relative"></div><p class=row>end</p>` +
      script(`(onscroll = () => { const first = Math.floor(scrollY / 50), shown = ${range}; ${draw} })()`);
    const row = `Object.assign(document.createElement('div'), { className: 'row', style: 'height:50px' })`;
    const site = await startSite({
      '/reused': windowed(`for (const n of shown) {
        const row = list.children[n % 22] ?? list.appendChild(${row});
        Object.assign(row.style, { position: 'absolute', top: n * 50 + 'px' });
        row.textContent = n;
      }`),
      '/redrawn': windowed(`list.innerHTML = '<div style="transform:translateY(' + first * 50 + 'px)">' +
        shown.map((n) => '<div class=row style="height:50px">' + n + '</div>').join('') + '</div>'`),
      '/alike': windowed(`list.innerHTML = '<div style="height:' + first * 50 + 'px"></div>' +
        shown.map((n) => '<div class=row style="height:50px">' + (n % 3) + '</div>').join('')`),
    });
    const seeds = ['/reused', '/redrawn', '/alike'].map((path) => site.url(path));
    const { pages } = await render([...seeds, '--scroll', '--each', '.row', '--select', 'n=']);
    const rows = (period) => [...Array.from({ length: 90 }, (_, n) => `${n % period}`), 'end'].join();
    expect(Object.values(pages).map(({ data }) => data.map(({ n }) => n).join())).toEqual([
      rows(3),
      rows(90),
      rows(90),
    ]);
  });

  it('have each section opened, and none lost to a second click or to another section', async () => {
    const sections = (onClick, first = '') =>
      ['a', 'b', 'c'].map((name) => `<div><b class=more>${name}</b>${name === 'a' ? first : ''}</div>`).join('') +
      script(`const open = (b) => b.insertAdjacentHTML('afterend', '<p>' + b.textContent + '-text</p>');
        for (const b of document.querySelectorAll('b')) b.onclick = () => { ${onClick} }`);
    const toggle = 'b.nextSibling ? b.nextSibling.remove() : open(b)';
    const site = await startSite({
      '/toggles': sections(toggle),
      '/begun': sections(toggle, '<p>a-text</p>'),
      '/exclusive': sections(`const was = b.nextSibling; document.querySelector('p')?.remove(); was || open(b)`),
      '/redrawn': `<div id=all></div>${script(`const shown = {};
        const draw = () => (all.innerHTML = ['a', 'b', 'c'].map((name) =>
          '<div><b class=more>' + name + '</b>' + (shown[name] ? '<p>' + name + '-text</p>' : '') + '</div>').join(''));
        all.onclick = ({ target: { textContent } }) => { shown[textContent] ^= 1; draw(); };
        draw();`)}`,
    });
    const seeds = ['/toggles', '/begun', '/exclusive', '/redrawn'];
    const { pages } = await render([...seeds.map((path) => site.url(path)), '--click', '.more']);
    for (const path of seeds) {
      expect(pages[path].text, path).toBe('a a-text b b-text c c-text');
      expect(pages[path].truncated).toBeUndefined();
    }
  });

  it('hold no row twice after a click has drawn the whole list anew', async () => {
    const site = await startSite({
      '/': `<div id=all></div>${script(`let count = 0;
        (all.onclick = () => {
          count += 2;
          const rows = Array.from({ length: count }, (_, n) => '<li>row' + n).join('');
          all.innerHTML = '<div><ul>' + rows + '</ul>' + (count < 6 ? '<b class=more>more</b>' : '') + '</div>';
        })()`)}`,
    });
    expect((await render([site.url(), '--click', '.more'])).pages['/'].text).toBe('row0 row1 row2 row3 row4 row5');
  });

  it('refuses a bad --click before any work', async () => {
    const { stderr, dir } = await crawlInto(['http://127.0.0.1:1/', '--render', '--click', 'a['], { exit: 2 });
    expect(stderr).toContain('--click needs a CSS selector');
    expect(existsSync(dir)).toBe(false);
  });
});

describe.runIf(hasChromium)('screenshots', () => {
  const sizeOf = (dir, { screenshot }) => {
    const png = readFileSync(join(dir, screenshot));
    return [png.readUInt32BE(16), png.readUInt32BE(20)];
  };

  it('show the whole page, up to a limit that the record names', async () => {
    const site = await startSite({
      '/': `<body style="margin:0">${tall(2500)}`,
      '/tower': `<body style="margin:0">${tall(40_000)}`,
    });
    const { dir, pages } = await render([site.url(), site.url('/tower'), '--screenshot', '--timeout', '2m']);
    expect([sizeOf(dir, pages['/']), pages['/'].truncated]).toEqual([[1280, 2500], undefined]);
    expect([sizeOf(dir, pages['/tower']), pages['/tower'].truncated]).toEqual([[1280, 16_384], ['screenshot']]);
  });

  it("are one for each record after a kill, beside the user's own files, and go with --fresh", async () => {
    const site = await startSite(({ path }) => (path === '/' ? linksTo('/a', '/b', '/c') : path));
    const dir = jobPath();
    const folder = join(dir, 'screenshots');
    const args = ['crawl', site.url(), '--dir', dir, ...FAST];
    const { child, ended } = launch([...args, '--render', '--screenshot']);
    await waitFor('two pictures', () => existsSync(folder) && readdirSync(folder).length >= 2);
    child.kill('SIGKILL');
    await ended;
    writeFileSync(join(folder, 'mine.png'), '');
    writeFileSync(join(folder, 'uncommitted-0123456789abcdef.png'), '');
    await dragline(['resume', dir]);
    const named = (await exported(dir)).map(({ screenshot }) => screenshot);
    expect(named).toHaveLength(4);
    expect(new Set(readdirSync(folder).map((name) => `screenshots/${name}`))).toEqual(
      new Set([...named, 'screenshots/mine.png']),
    );
    await dragline([...args, '--fresh']);
    expect(readdirSync(folder)).toEqual(['mine.png']);
  });
});

describe.runIf(hasChromium)('the archive of a rendered site', () => {
  it('holds each body once, and indexes each POST under its own key', async () => {
    const shell = `${linksTo('/a', '/b')}<script src=/app.js></script>`;
    const site = await startSite({
      '/': shell,
      '/a': shell,
      '/b': shell,
      '/app.js': scriptFile(
        `fetch('/menu'); fetch('/api', { method: 'POST', body: new URLSearchParams({ from: location.pathname }) })`,
      ),
      '/menu': 'the same each time',
      '/api': 'an answer',
    });
    const { dir } = await crawlInto([site.url(), '--render', '--warc', '--assets']);
    const archived = await archivedPages(dir);
    const typesOf = (path) => archived.filter(({ url }) => url === site.url(path)).map(({ type }) => type);
    expect([typesOf('/menu'), typesOf('/app.js')]).toEqual([
      ['response', 'revisit', 'revisit'],
      ['response', 'revisit'],
    ]);
    const keys = (await checkedWacz(dir)).lines.map((line) => line.split(' ')[0].split(')')[1]);
    expect(keys.filter((key) => key.startsWith('/api'))).toEqual(
      ['', 'a', 'b'].map((page) => `/api?__wb_method=post&from=%2f${page}`),
    );
  });

  it('holds nothing that the summary calls blocked', async () => {
    const site = await startSite(
      {
        '/': '<link rel=stylesheet href=/static/used.css><link rel=icon href=/static/unused.png>',
        '/static/used.css': { headers: { 'content-type': 'text/css' }, body: 'body { background: url(used.png) }' },
        '/static/used.png': { headers: { 'content-type': 'image/png' }, body: 'png' },
      },
      { robots: 'User-agent: *\nDisallow: /static/' },
    );
    const { dir, pages } = await render([site.url(), '--warc', '--assets']);
    expect([pages['/static/used.png'].outcome, pages['/static/unused.png'].outcome]).toEqual(['fetched', 'blocked']);
    expect(await statusOf(dir)).toMatchObject({ blocked: 1 });
    expect(site.paths()).not.toContain('/static/unused.png');
  });
});
