// What a URL says that a request for it would do. Many applications delete, approve or log out on a plain GET, so a crawl
// with a session must tell such a URL from a page. Where a word may be either, it counts only where an action would stand.
import { unescape } from 'node:querystring';
import { hasAssetExtension } from './asset-extension.js';

const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|')})`;

/** "Delete" and "log out" in the other languages that paths are often written in, with and without their accents. */
const FOREIGN_VERBS = `loeschen löschen entfernen abmelden ausloggen supprimer effacer d[eé]connexion eliminar borrar excluir apagar
  elimina cancella verwijderen uitloggen usu[nń] wyloguj удалить выйти 删除 削除`;
/** These name an action wherever they stand alone. */
export const ACTION_VERB =
  anyOf(`delete del destroy remove trash untrash erase wipe purge truncate discard unsubscribe revoke uninstall activate
  deactivate enable disable toggle approve unapprove reject cancel unpublish ban revert rollback ${FOREIGN_VERBS}`);
/** These name many a page too, as in `/docs/install`. */
const LESSER_VERB =
  anyOf(`(?:un)?${anyOf('spam lock block pin star follow watch like hide mark link')} drop empty clear flush reset
  restore undo install upgrade publish move(?:up|down)? up down sort(?:asc|desc) close reopen archive subscribe (?:up|down)?vote
  accept decline run(?:all)? restart stop kill send resend save set rebuild regenerate reindex reload repair repopulate sync
  duplicate clone add create`);
/** `/archive/7` is a page, though `/orders/7/archive` is not. */
const NOUN = /^(?:archive|run|set|block|install|upgrade|watch|link|star|pin|vote|mark)$/;
/** What an action needs no id for, as in `/clear-cache`. */
const WHOLE = /^(?:all|account|caches?|logs?|history|trash|cart)$/;

/** As in `remove-user-from-group`. */
const MAX_WORDS_OF_ACTION = 4;

const VERB = new RegExp(`^${ACTION_VERB}$`);
const ANY_VERB = new RegExp(`^(?:${ACTION_VERB}|${LESSER_VERB})$`);
/** Most URLs have no verb at all, and need not be taken apart. */
const MAY_NAME_ACTION = new RegExp(`%|${ACTION_VERB}|${LESSER_VERB}`, 'i');
/** As in `deletecomment` and `dodelete`, but not `deleted`. */
const JOINED_VERB = /(?:delete|remove|trash|approve|purge|spam)(?!e?d|r?s?\b)|(?:delete|remove|del)$(?<!model)/;
const ACTION_PARAMETER = /^(?:\w*action|act|a|do|op|operation|cmd|command|task|mode|method|func|function|event)$/;
const SEARCH_PARAMETER = /^(?:q|s|query|search|term|keywords?|tags?)$/;
const SCRIPT_ENDING = /\.(?:php\d?|aspx?|ashx|jspa?|cgi|pl|py|cfm|do|action)$/i;
/** A year is no id. */
const ID = /^(?!(?:19|20)\d\d$)\d+$|^(?=.*\d)[\da-f-]{12,}$/i;

/** The last alternative is Joomla's, whose token is the parameter's name. */
export const NONCE = String.raw`[?&;](?:[\w.%-]{0,40}(?:nonce|csrf|xsrf|sectok|sesskey|form_?key|formhash|(?:authenticity|verification|request|security|form|atl)_?token)[\w.%-]{0,40}=[^&]|_token=[^&]|[\da-f]{32}=1)`;
const HAS_NONCE = new RegExp(NONCE, 'i');

export const LOGS_OUT = String.raw`(?:log[^a-z\d]{0,3}(?:out|off)|sign[^a-z\d]{0,3}out)`;
const HAS_LOG_OUT = new RegExp(`(?<![a-z])${LOGS_OUT}(?![a-z])`, 'i');

/** A title such as `how-to-log-out`, which may well be an article's. */
const TITLE_WITH_LOG_OUT = new RegExp(String.raw`/(?:[a-z\d]+-){2,}${LOGS_OUT}[^/?]*`, 'i');

const afterHost = (url: string): string => url.slice(url.indexOf('/', 'https://'.length));
const spaced = (text: string): string => text.replace(/([a-z])([A-Z])/g, '$1 $2');
const wordsOf = (text: string): string[] =>
  spaced(text)
    .toLowerCase()
    .match(/[\p{L}\d]+/gu) ?? [];

/** Whether the path or query has "log out", "log off" or "sign out" as a word, however joined: `/sign_out`, `?doLogOff`. */
export const logsOut = (url: string): boolean => HAS_LOG_OUT.test(spaced(unescape(afterHost(url))));

/** A site puts a nonce or a CSRF token only into what changes something. OpenID's `nonce` merely logs in. */
export const hasNonce = (url: string): boolean => HAS_NONCE.test(url) && !/[?&]client_id=/.test(url);

function pathNamesAction(path: string, hasQuery: boolean, verbs: RegExp): boolean {
  // Java's servers put the session's id after a semicolon.
  const segments = path.replace(/;[^/]*/g, '').split('/');
  return segments.some((segment, n) => {
    const name = segment.replace(SCRIPT_ENDING, '').replace(/\.(?:html?|json)$/i, '');
    const words = wordsOf(name);
    const followsId = ID.test(segments[n - 1] ?? '') && !/^\d{4}$/.test(segments[n - 2] ?? '');
    const precedesId = ID.test(segments[n + 1] ?? '');
    if (words.length === 1) {
      const word = words[0]!;
      if (SCRIPT_ENDING.test(segment) && JOINED_VERB.test(word)) return true;
      return VERB.test(word) || (verbs.test(word) && (followsId || (precedesId && !NOUN.test(word))));
    }
    if (words.length === 0 || words.length > MAX_WORDS_OF_ACTION) return false;
    const [first, last] = [words[0]!, words.at(-1)!];
    // `delete-user` may be an article, unless it is spelt as code or is given something to delete.
    const isCode = SCRIPT_ENDING.test(segment) || /^[a-z]+[A-Z_]/.test(name);
    // A longer name after an id is mostly a title, as in `/questions/7/remove-wine-stains`.
    if (words.length > 2) return (isCode || precedesId) && (VERB.test(first) || VERB.test(last));
    const hasObject = followsId || precedesId || WHOLE.test(last) || (hasQuery && n === segments.length - 1);
    return (isCode || hasObject) && (VERB.test(last) || (verbs.test(first) && !NOUN.test(first)));
  });
}

function parameterNamesAction(name: string, value: string, verbs: RegExp): boolean {
  const nameWords = wordsOf(name);
  const key = nameWords.join('');
  if (VERB.test(key) || /^(?:delete|del|remove)$/.test(nameWords[0] ?? '') || /^addto[a-z]+$/.test(key))
    return value !== '0';
  if (ACTION_PARAMETER.test(key)) return wordsOf(value).some((word) => verbs.test(word) || JOINED_VERB.test(word));
  if (value.includes('/')) return pathNamesAction(value.split('?', 1)[0]!, false, verbs);
  return !SEARCH_PARAMETER.test(key) && /^[\p{L}_]+$/u.test(value) && pathNamesAction(value, false, VERB);
}

/** Whether a query, or the body of a form, names an action. With `onlyPlain`, the lesser verbs do not count. */
export function queryNamesAction(query: string, onlyPlain = false): boolean {
  const parameters = [...new URLSearchParams(query.replaceAll(';', '&'))];
  return parameters.some(([name, value]) => parameterNamesAction(name, value, onlyPlain ? VERB : ANY_VERB));
}

/** Whether a path segment, a parameter or a route does: `/posts/1/delete`, `?do=trash`, but not `/how-to-delete-a-post`. */
export function namesAction(url: string, onlyPlain = false): boolean {
  if (!MAY_NAME_ACTION.test(afterHost(url))) return false;
  return afterHost(url)
    .split('#')
    .some((part) => {
      const [path = '', ...query] = part.split('?');
      return (
        pathNamesAction(unescape(path), query.length > 0, onlyPlain ? VERB : ANY_VERB) ||
        queryNamesAction(query.join('?'), onlyPlain)
      );
    });
}

/** What becomes of a URL in a crawl with a session: one that logs out is skipped, and one that may change something is set aside. */
export type Unsafe = 'skipped' | 'aside';

/** An asset such as `/icons/logout.png` is a file, whatever its path says. */
export function unsafeUrl(url: string, isAsset = false): Unsafe | undefined {
  if (isAsset && hasAssetExtension(url)) return queryNamesAction(url.split('?')[1] ?? '', true) ? 'aside' : undefined;
  if (logsOut(url)) return TITLE_WITH_LOG_OUT.test(afterHost(url)) ? 'aside' : 'skipped';
  return hasNonce(url) || namesAction(url) ? 'aside' : undefined;
}
