// What a mirror's scripts can do when it is opened from files.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { hasChromium, launchChromium } from '../support/chromium.ts';
import { crawlInto, dragline } from '../support/command.ts';
import { script, scriptFile } from '../support/rendering.ts';
import { tempDir } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';

const ran = (name) => `document.title += '${name} '`;

test.runIf(hasChromium)(
  "a mirror runs only what the site's policy let run, and no script loads from the web",
  async () => {
    const scripts = `<title></title>${script(ran('inline'))}<script nonce=n1>${ran('nonce')}</script>
    <script src=/js/own.js></script><script src=/uploads/other.js></script><body onload="${ran('handler')}">`;
    const under = (policy) => ({ headers: { 'content-security-policy': policy }, body: scripts });
    const pages = {
      '/none': scripts,
      '/self': under("img-src *; default-src 'self'"),
      '/nonce': under("script-src 'nonce-n1'"),
      '/folder': () => under(`script-src ${site.url('/js/')} 'unsafe-inline'`),
      '/sandbox': under('sandbox allow-forms'),
      '/meta': `<meta http-equiv=content-security-policy content="script-src 'self'">${scripts}`,
      '/download': { headers: { 'content-disposition': 'attachment' }, body: scripts },
      '/web': () => {
        const web = site.url('/web', 2);
        const asks = `new Image().src = '${web}/image'; fetch('${web}/fetch'); navigator.sendBeacon('${web}/beacon'); onload = () => setTimeout(() => (location = '${web}/away'), 100);`;
        return `<img src=${web}/named.png><script src=${web}/code.js></script>${script(`${ran('asked')}; ${asks}`)}`;
      },
    };
    const files = { '/js/own.js': scriptFile(ran('own')), '/uploads/other.js': scriptFile(ran('other')) };
    const site = await startSite({ ...pages, ...files }, { hosts: 2 });
    const paths = Object.keys(pages);
    const { dir } = await crawlInto([
      ...paths.map((path) => site.url(path)),
      '--warc',
      '--assets',
      '--no-render',
      '--header',
      'X-Pass: 1',
    ]);
    const out = join(tempDir(), 'copy');
    expect((await dragline(['export', dir, '--format', 'mirror', '--out', out])).stderr).toContain('logged-in user');

    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const tab = await browser.newPage();
    const titles = {};
    for (const path of paths) {
      await tab.goto(pathToFileURL(join(out, `127.0.0.1_${site.port}`, `${path}.html`)).href, {
        waitUntil: path === '/web' ? 'networkidle' : 'load',
      });
      titles[path] = (await tab.title()).replaceAll(' ', '');
    }
    expect(titles).toEqual({
      '/none': 'inlinenonceownotherhandler',
      '/self': 'ownother',
      '/nonce': 'nonce',
      '/folder': 'inlinenonceownhandler',
      '/sandbox': '',
      '/meta': 'ownother',
      '/download': '',
      '/web': 'asked',
    });
    expect(site.log.filter(({ host }) => host === '127.0.0.2').map(({ path }) => path)).toEqual(['/web/named.png']);
  },
);
