// The two sites that the jobs in test/fixtures were stopped on. They are reached through a proxy, so the stored URLs
// hold no port. Those jobs depend on these pages: add a new site rather than change them.
import { linksTo, startSite } from './site.ts';

const page = (title, ...hrefs) => `<title>${title}</title><h1>${title}</h1><p>A word, café.</p>${linksTo(...hrefs)}`;

const PAGES = {
  'http://one.example/robots.txt': { body: 'User-agent: *\nDisallow: /private' },
  'http://one.example/': page('One', '/moved', '/missing', '/flaky', '/private', '/a', '/drafts/1', '/b?page=2'),
  'http://one.example/moved': { status: 301, headers: { location: '/a' } },
  'http://one.example/a': page('A', '/deep', '/missing'),
  'http://one.example/b?page=2': page('B', '/drafts/2'),
  'http://one.example/deep': page('Deep', '/'),
  'http://one.example/urgent': page('Urgent'),
  'http://two.example/': page('Two', '/c', '/d'),
  'http://two.example/c': page('C'),
  'http://two.example/d': page('D'),
};

export async function startStoredSite({ isMended }) {
  const flaky = isMended ? page('Flaky') : { status: 500 };
  const site = await startSite(({ path }) => (path.endsWith('/flaky') ? flaky : (PAGES[path] ?? { status: 404 })));
  return {
    env: { HTTP_PROXY: site.url('') },
    asked: () => site.paths().filter((url) => !url.endsWith('/robots.txt')),
  };
}
