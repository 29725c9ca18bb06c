// An agent can be told anything by a page, so nothing that it gives is trusted as a user's own input is.
import { usageError } from '../base/errors.js';
import { parseSeed } from '../policy/seed.js';
import type { PageRecord } from '../record.js';
import { UNRENDERED } from '../tasks/get/get.js';

/** Always with its scheme, since the crawl would connect to a local host to find out which one it speaks. */
export function urlFromAgent(text: string): string {
  const seed = parseSeed(text);
  if ('problem' in seed)
    throw usageError(
      `${seed.problem.replace(/(?:, or|:)[^,:]* with --seeds$/, '')}. Give a URL such as https://example.com/docs/.`,
    );
  if (seed.credentials !== undefined)
    throw usageError('The URL holds a password, and this server does not log in. Give a public URL.');
  return /^https?:\/\//i.test(text) ? text : seed.url;
}

/** Why a URL gave no page, and what an agent can do about it. The command's flags are of no use to one. */
export function refusalForAgent({
  url,
  error,
  status = 0,
  redirect,
  refreshesTo,
  passwordForm,
  unread,
  unrendered,
}: PageRecord): string {
  if (unread !== undefined) return `Could not read ${url}. ${unread} Use another source.`;
  if (unrendered) return `Could not get ${url}. ${UNRENDERED} Try again later, or use another source.`;
  if (passwordForm)
    return `${url} asks for a password, and this server does not log in. Use another source, or ask the user.`;
  if (error?.code === 'private-address')
    return `${url} is at a private address, which this server may not reach. Only the user can allow that, by starting it with --allow-private.`;
  const cause =
    error?.message ??
    ((redirect ?? refreshesTo) === undefined ? `It answered ${status}.` : 'Its redirects lead to no page.');
  let cure = 'Check the URL, or try again later.';
  if (status === 404 || status === 410) cure = "Check the URL, or look for the page from the site's home page.";
  if (error?.code === 'robots' || error?.code === 'challenge' || status === 401 || status === 403)
    cure = 'The site does not let this crawler in, so use another source or ask the user.';
  return `Could not get ${url}. ${cause} ${cure}`;
}
