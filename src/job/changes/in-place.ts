// Some answers look like pages, and only the page's last good copy shows that they have come in its place.
import { hostOf } from '../../policy/identity.js';
import type { PageRecord } from '../../record.js';
import type { GoodCopy } from '../inheritance/inherited-file.js';
import type { Hop } from '../redirect-chain.js';

const LINKS_OF_A_HOME_PAGE = 10;
/** A holding page may still link to a status page and an address. */
const LINKS_OF_A_NOTICE = 2;
const PERMANENT_REDIRECTS = new Set([301, 308]);

/** A script's redirect counts as temporary. */
export const isTemporary = ({ status }: Hop): boolean => !PERMANENT_REDIRECTS.has(status!);

export const linksIntoSite = ({ record, notes }: GoodCopy): number =>
  notes?.links.filter(({ url, asset }) => !asset && url !== record.url && hostOf(url) === hostOf(record.url)).length ??
  0;

/** A job that kept no notes, or one of format 2, has not marked the copies that were blank themselves. */
function hadContent(last: GoodCopy, now: PageRecord): boolean {
  const { markdown, text, title = '', bytes = 0 } = last.record;
  const words = markdown ?? text?.replace(title, '') ?? '';
  return !last.notes?.blank && (words.trim() !== '' || linksIntoSite(last) > 0 || bytes > 2 * (now.bytes ?? 0));
}

/** Whether a 2xx that came where `last` was, at once or by `redirects`, says nothing of that page. */
export function isInPlaceOf(last: GoodCopy, now: GoodCopy, redirects: Hop[]): boolean {
  if (now.record.bytes === 0 || now.notes?.blank) return hadContent(last, now.record);
  // A site whose database is down may still send its menu.
  if (now.record.markdown?.trim() === '' && last.record.markdown?.trim()) return true;
  const isRedirected = redirects.length > 0;
  if (now.notes?.loginPage && !last.notes?.loginPage && (isRedirected || now.record.title !== last.record.title))
    return true;
  // Some sites have a log-in form on every page.
  if (isRedirected && now.record.passwordForm && !last.record.passwordForm) return true;
  const [had, has] = [linksIntoSite(last), linksIntoSite(now)];
  // A notice of maintenance leads nowhere.
  if (redirects.some(isTemporary) && had > 0 && has === 0) return true;
  if (last.record.depth > 0 || had === 0) return false;
  // A small site may truly have shrunk to its home page, which then keeps its title.
  const isRetitled = now.record.title !== last.record.title;
  if (had < LINKS_OF_A_HOME_PAGE) return has === 0 && isRetitled;
  return has <= (isRetitled ? LINKS_OF_A_NOTICE : 0);
}
