// The links that a crawler with a session must not follow, because they end the session or change something on the site.
import { unescape } from 'node:querystring';
import { hasAssetExtension } from '../policy/asset-extension.js';
import type { Reference } from './links.js';

const LOGS_OUT = String.raw`(?:log[^a-z\d]{0,3}(?:out|off)|sign[^a-z\d]{0,3}out)`;
const IN_URL = new RegExp(`(?<![a-z])${LOGS_OUT}(?![a-z])`, 'i');
/** An icon font may spell its icon's name before the label, as in "logout Log out". */
const AS_TEXT = new RegExp(String.raw`^[^\p{L}]*(?:${LOGS_OUT}[^\p{L}]*)+$`, 'iu');

/** Whether the path or query has "log out", "log off" or "sign out" as a word, however joined: `/sign_out`, `?doLogOff`. */
export function logsOut(url: string): boolean {
  const afterHost = url.slice(url.indexOf('/', 'https://'.length));
  return IN_URL.test(unescape(afterHost).replace(/([a-z])([A-Z])/g, '$1 $2'));
}

export function isUnsafe(url: string, { asset, prefetch, text, method }: Reference): boolean {
  // An asset such as `logout.png` is harmless, but a prefetch may name a page.
  if (asset) return prefetch === true && logsOut(url) && !hasAssetExtension(url);
  // Rails and others have a script send a link with its `data-method`, so it stands for a button such as "Delete".
  return (method !== undefined && !/^\s*(?:get)?\s*$/i.test(method)) || AS_TEXT.test(text ?? '') || logsOut(url);
}
